"""The default backbone: a small causal network over column tokens.

A table's columns never move, so which earlier cells matter to a column can be learned once, per channel,
where attention would work it out again for every row.
"""

import contextlib
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from sdv_prro.backbones.basis import smooth_basis, stands_alone
from sdv_prro.backbones.contract import Backbone, Recipe
from sdv_prro.backbones.cursors import TableCursor, match_shares
from sdv_prro.backbones.kernels import half_precision, linear
from sdv_prro.codecs.field import Field

# This block and `recipe` were tuned on the holdout rows of other splits of the benchmark tables.
# For tables of fewer rows than each key: the width, the hidden width and the number of cosines.
SIZES = {2500: (32, 64, 8), 10_000: (48, 96, 10), 100_000: (48, 128, 12), np.inf: (64, 256, 16)}
BATCH_ROWS = {1000: 32, 4000: 64, 10_000: 128, np.inf: 256}
# Mixing weights grow with the square of the columns. Past this many for each row, they overfit.
MIXING_WEIGHTS_PER_ROW = 5
MOST_MIXING_WEIGHTS = 2**21
# A bin's own vectors are scaled by its rows over this number, up to 0.3. A category's are scaled by 1.
OWN_VECTOR_ROWS = 3000

# A cursor's table of odds stays under this many cells.
ODDS_CELLS = 2**21
MOST_CURSOR_ROWS = 12_500
# The logit of padding and of forbidden tokens. Infinity would make gradients undefined.
MASKED_LOGIT = -1e4
PROBE_CELLS = 2**20


class _Vocabulary(nn.Module):
    """Input and output vectors for some columns of about the same size, padded to the largest."""

    basis: torch.Tensor
    freedom: torch.Tensor
    prior: torch.Tensor

    def __init__(self, fields: list[Field], width: int, waves: int) -> None:
        super().__init__()
        columns, size = len(fields), max(len(field.labels) for field in fields)
        self.register_buffer('basis', torch.zeros(columns, size, waves))
        # A token's vectors are `basis @ smooth`, shared with its neighbours, plus `freedom * own`.
        self.register_buffer('freedom', torch.zeros(columns, size, 1))
        # The first `width` channels are the input's. Those of the output start at zero.
        is_input = torch.arange(2 * width) < width
        self.smooth = nn.Parameter(0.3 * torch.randn(columns, waves, 2 * width) * is_input)
        self.own = nn.Parameter(0.3 * torch.randn(columns, size, 2 * width) * is_input)
        self.shift = nn.Parameter(torch.zeros(columns, size, 1))
        self.register_buffer('prior', torch.full((columns, size, 1), MASKED_LOGIT))

    def initialise(self, slot: int, field: Field, shares: np.ndarray, rows: int) -> None:
        """Make the column in `slot` start out drawing its tokens with these shares."""
        size = len(shares)
        alone = stands_alone(field, shares)
        self.basis[slot, :size] = torch.as_tensor(smooth_basis(field, self.basis.shape[2]))
        freedom = np.where(alone, 1, np.minimum(shares * rows / OWN_VECTOR_ROWS, 0.3))
        self.freedom[slot, :size, 0] = torch.as_tensor(freedom)
        self.prior[slot, :size, 0] = torch.as_tensor(np.log(shares + 0.1 / rows))

    def forward(self) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Embeddings and heads, `[columns, tokens, width]`, and biases, `[columns, tokens, 1]`."""
        embeddings, heads = torch.baddbmm(self.own * self.freedom, self.basis, self.smooth).chunk(2, dim=2)
        return embeddings, heads, self.prior + self.shift


class CompactBackbone(Backbone):
    """Embed the cells, mix the earlier ones for each column, apply one residual block, and score tokens."""

    offsets: torch.Tensor
    causal: torch.Tensor

    def __init__(
        self,
        fields: list[Field],
        width: int,
        hidden: int,
        waves: int,
        bands: int,
        parents: np.ndarray | None = None,
    ) -> None:
        """The `width` channels share their mixing weights in `bands` equal groups.

        `parents` says which earlier columns each column reads. By default it reads them all.
        """
        super().__init__()
        self.parents = parents
        self.fields, self.sizes = fields, {'width': width, 'hidden': hidden, 'waves': waves, 'bands': bands}
        sizes, columns = np.array([len(field.labels) for field in fields]), len(fields)
        self.cursor_rows = int(np.clip(ODDS_CELLS // sizes.max(), 32, MOST_CURSOR_ROWS))
        self.probe_rows = int(np.clip(PROBE_CELLS // columns, 1024, 8192))
        size_class = np.searchsorted([12, 80, 320, 1280, 5120, 20480], sizes)
        self.groups = [np.flatnonzero(size_class == value).tolist() for value in np.unique(size_class)]
        vocabularies = [_Vocabulary([fields[c] for c in group], width, waves) for group in self.groups]
        self.vocabularies: Any = nn.ModuleList(vocabularies)
        self.places = {c: (g, slot) for g, group in enumerate(self.groups) for slot, c in enumerate(group)}
        grouped = np.concatenate(self.groups)
        padded = np.concatenate([np.full(len(group), sizes[group].max()) for group in self.groups])
        offsets = torch.as_tensor((np.cumsum(padded) - padded)[np.argsort(grouped)])
        self.register_buffer('offsets', offsets, persistent=False)

        # Outputs come in the order of the groups, so that each group's are side by side.
        self.output_of = np.argsort(grouped)
        reads = torch.as_tensor((np.tri(columns, k=-1, dtype=bool) if parents is None else parents)[grouped])
        causal = reads / reads.sum(1, keepdim=True).clamp(min=1).sqrt()
        self.register_buffer('causal', causal, persistent=False)
        self.mixing = nn.Parameter(0.5 + 0.3 * torch.randn(bands, columns, columns))
        self.position = nn.Parameter(0.1 * torch.randn(columns, 1, width))
        self.expand = nn.Linear(width, hidden)
        self.contract = nn.Linear(hidden, width, bias=False)

    @classmethod
    def create(
        cls, fields: list[Field], shares: list[np.ndarray], rows: int, parents: np.ndarray | None = None
    ) -> 'CompactBackbone':
        """A network sized for the table, which starts out drawing each column on its own."""
        width, hidden, waves = next(sizes for limit, sizes in SIZES.items() if rows < limit)
        affordable = max(min(MIXING_WEIGHTS_PER_ROW * rows, MOST_MIXING_WEIGHTS) // len(fields) ** 2, 1)
        bands = max(count for count in range(1, min(width, affordable) + 1) if width % count == 0)
        backbone = cls(fields, width, hidden, waves, bands, parents)
        for column, (group, slot) in backbone.places.items():
            backbone.vocabularies[group].initialise(slot, fields[column], shares[column], rows)
        return backbone

    def recipe(self, rows: int) -> Recipe:
        """Small tables get small batches and strong weight decay, which also keeps single rows unlearned."""
        batch_rows = next(size for limit, size in BATCH_ROWS.items() if rows < limit)
        return Recipe(
            batch_rows=batch_rows,
            learning_rate=0.04 if rows < 10_000 else 0.03,
            weight_decay=float(max(np.clip(600 / rows, 0.03, 0.3), min(250 / rows, 2))),
            evaluation_steps=int(np.clip(rows // batch_rows, 10, 40 if rows < 100_000 else 150)),
            patience=2,
            rate_cuts=1,
            average_decay=0.97,
            gap_penalty=0.25,
        )

    @contextlib.contextmanager
    def fitting(self) -> Iterator[None]:
        """Steps are so small that more than a few threads only wait for each other."""
        threads = torch.get_num_threads()
        torch.set_num_threads(min(threads, 1 + len(self.fields) // 16, 4))
        try:
            yield
        finally:
            torch.set_num_threads(threads)

    def block(self, context: torch.Tensor) -> torch.Tensor:
        """The residual block, on `[rows, width]`."""
        with half_precision(context) if self.training else contextlib.nullcontext():
            hidden = linear(context, self.expand.weight, self.expand.bias, relu=True)
            return context + linear(hidden, self.contract.weight)

    def forward(
        self, tokens: torch.Tensor, allowed: dict[int, torch.Tensor]
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Each row's negative log likelihood and rule loss."""
        rows, columns = tokens.shape
        embeddings, heads, biases = zip(*(vocabulary() for vocabulary in self.vocabularies))
        cells = torch.cat([table.flatten(0, 1) for table in embeddings])
        cells = cells.index_select(0, (tokens + self.offsets).T.flatten())
        cells = cells.view(columns, rows, len(self.mixing), -1).permute(2, 0, 1, 3).flatten(2).contiguous()
        mixed = torch.bmm(self.mixing * self.causal, cells)  # [bands, columns, rows * channels of a band]
        context = mixed.unflatten(2, (rows, -1)).permute(1, 2, 0, 3).flatten(2).contiguous() + self.position
        states = self.block(context.flatten(0, 1)).view(columns, rows, -1).split(list(map(len, self.groups)))

        nll = rule_loss = states[0].new_zeros(rows)
        for group, state, head, bias in zip(self.groups, states, heads, biases):
            # [columns, tokens, rows]
            log_probs = torch.baddbmm(bias, head, state.transpose(1, 2)).log_softmax(1)
            nll = nll - log_probs.gather(1, tokens.T[group][:, None]).sum((0, 1))
            if ruled := [slot for slot, column in enumerate(group) if column in allowed]:
                masks = torch.zeros_like(log_probs[ruled], dtype=torch.bool)
                for mask, slot in zip(masks, ruled):
                    mask[: allowed[group[slot]].shape[1]] = allowed[group[slot]].T
                rule_loss = rule_loss - log_probs[ruled].where(masks, MASKED_LOGIT).logsumexp(1).sum(0)
        return nll, rule_loss

    def start(self, rows: int) -> '_Cursor':
        """Begin a batch of rows."""
        return _Cursor(self, rows)

    @torch.no_grad()
    def calibrate(self, shares: list[np.ndarray], rng: np.random.Generator) -> None:
        """Write a batch, and shift each column's biases until its tokens have these shares."""
        rows = min(self.probe_rows // 2, self.cursor_rows)
        cursor = self.start(rows)
        for column, wanted in enumerate(shares):
            factors = match_shares(cursor.odds, wanted, noise=2 / rows)
            group, slot = self.places[column]
            self.vocabularies[group].shift[slot, : len(wanted), 0] += factors.log()
            cursor.advance(cursor.draw(factors.cpu().numpy()[None], rng))

    def to_state(self) -> dict[str, Any]:
        """The sizes, the parents and the weights."""
        weights = {name: tensor.cpu().numpy().copy() for name, tensor in self.state_dict().items()}
        return {'sizes': self.sizes, 'parents': self.parents, 'weights': weights}

    @classmethod
    def from_state(cls, fields: list[Field], state: dict[str, Any]) -> 'CompactBackbone':
        """The inverse of `to_state`, on the CPU."""
        with torch.random.fork_rng(devices=[]):
            backbone = cls(fields, **state['sizes'], parents=state['parents'])
        backbone.load_state_dict({name: torch.tensor(array) for name, array in state['weights'].items()})
        return backbone.eval()


class _Cursor(TableCursor):
    """A column's context is a weighted sum of the earlier tokens' embeddings, so only tokens are kept."""

    @torch.no_grad()
    def __init__(self, backbone: CompactBackbone, rows: int) -> None:
        self.backbone, self.column = backbone, 0
        tables = [vocabulary() for vocabulary in backbone.vocabularies]
        sizes = [len(field.labels) for field in backbone.fields]
        places = [backbone.places[column] for column in range(len(sizes))]
        embeddings, self.heads, self.biases = (
            [tables[group][part][slot, :size] for (group, slot), size in zip(places, sizes)]
            for part in range(3)
        )
        self.embeddings = torch.cat(embeddings).unflatten(1, (len(backbone.mixing), -1))
        self.starts = np.cumsum([0, *sizes])
        device = self.embeddings.device
        self.column_of = torch.as_tensor(np.repeat(np.arange(len(sizes)), sizes), device=device)
        self.tokens = torch.zeros(rows, len(sizes), dtype=torch.int32, device=device)

    @cached_property
    @torch.no_grad()
    def odds(self) -> torch.Tensor:  # type: ignore[override]
        """[tokens, rows] for the next column."""
        network, column = self.backbone, self.column
        output, earlier = network.output_of[column], self.starts[column]
        context = network.position[output]
        if column:
            strengths = (network.mixing[:, output] * network.causal[output]).T[self.column_of[:earlier]]
            table = (self.embeddings[:earlier] * strengths[..., None]).flatten(1)
            table[: self.starts[1]] += context
            context = functional.embedding_bag(self.tokens[:, :column], table, mode='sum')
        logits = torch.addmm(self.biases[column], self.heads[column], network.block(context).T)
        return self.exponentiated(logits).expand(-1, len(self.tokens))

    def advance(self, tokens: np.ndarray) -> None:
        """Write `tokens` and move to the next column."""
        self.tokens[:, self.column] = torch.as_tensor(tokens + self.starts[self.column])
        self.column += 1
        vars(self).pop('odds', None)
