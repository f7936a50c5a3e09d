"""A pretrained causal language model that reads and writes rows as GReaT's text."""

import contextlib
import math
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from sdv_prro.backbones.contract import Backbone, Recipe
from sdv_prro.backbones.pretrained import loading, probes
from sdv_prro.backbones.pretrained.cursor import TrieCursor, edge_queries, next_prompts, updated_choices
from sdv_prro.backbones.pretrained.memory import advice_on_memory
from sdv_prro.backbones.pretrained.network import Network, keep_pieces
from sdv_prro.backbones.pretrained.options import Options
from sdv_prro.backbones.pretrained.parallel import ProcessGroup
from sdv_prro.backbones.pretrained.script import Script
from sdv_prro.backbones.pretrained.tree import ROOT, TextTree
from sdv_prro.codecs.field import Field
from sdv_prro.errors import InputError

CPU = torch.device('cpu')
# A cursor's keys and values stay under this many bytes, and its tables of scores under this many cells.
CACHE_BYTES = 2**30
SCORE_CELLS = 2**22
MAX_CURSOR_ROWS = 4096
MAX_GRADIENT_NORM = 1.0
SAVED_OPTIONS = ('precision', 'sample_rows', 'trust_remote_code')


class PretrainedBackbone(Backbone):
    """Column names are forced and never scored. Values are chosen inside a trie, so none is parsed."""

    def __init__(
        self, fields: list[Field], script: Script, network: Network, options: Options, device: torch.device
    ) -> None:
        super().__init__()
        self.fields, self.script, self.options = fields, script, options
        self.network = network.to(device)
        network.dtype = options.dtype(device)
        self._group: ProcessGroup | None = None
        config = network.model.config.get_text_config()
        piece_bytes = 2 * config.num_hidden_layers * config.hidden_size * network.dtype.itemsize
        cache_rows = CACHE_BYTES // (piece_bytes * len(script.longest_row))
        affordable = min(cache_rows, SCORE_CELLS // max(len(trie.path_edge) for trie in script.tries))
        self.cursor_rows = int(options.sample_rows or np.clip(affordable, 8, MAX_CURSOR_ROWS))
        self.probe_rows = 256 if device.type == 'cpu' else 2048

    @classmethod
    def create(
        cls,
        name_or_folder: str | os.PathLike[str],
        fields: list[Field],
        options: dict[str, Any] | None,
        device: torch.device,
    ) -> 'PretrainedBackbone':
        """Load a model to fine-tune. Whatever would make it unfit for these columns fails here."""
        parsed = Options.parse(options)
        group = ProcessGroup.if_launched(device)
        with advice_on_memory('model'):
            model, tokenizer = loading.load(os.path.expanduser(name_or_folder), parsed.trust_remote_code)
            texts = [[[label] for label in field.labels] for field in fields]
            script = Script(tokenizer, [field.name for field in fields], texts)
            network = fit_to_script(model, script)
            backbone = cls(fields, script, network, parsed, group.device if group else device)
            if parsed.uses_lora:
                backbone.network.add_adapters(parsed.lora if isinstance(parsed.lora, dict) else {})
        backbone._group = group
        return backbone

    def recipe(self, rows: int) -> Recipe:
        """Small batches on a CPU, where steps are slow, and about two evaluations an epoch."""
        # Under 16 rows, a CPU spends more on updating all weights than on reading the rows.
        per_cpu = 8 if self.options.uses_lora else 16
        per_device = per_cpu if self.network.device.type == 'cpu' else 32
        batch_rows = self.options.batch_rows or per_device * (self._group.size if self._group else 1)
        return Recipe(
            batch_rows=batch_rows,
            learning_rate=self.options.learning_rate or (1e-3 if self.options.uses_lora else 3e-4),
            weight_decay=0.01,
            evaluation_steps=min(max(math.ceil(rows / batch_rows / 2), 8), 100),
            patience=2,
            rate_cuts=1,
            average_decay=0.95,
        )

    def forward(
        self, tokens: torch.Tensor, allowed: dict[int, torch.Tensor]
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Each row's negative log likelihood and rule loss, under the softmax that decoding uses."""
        cells = tokens.cpu().numpy()
        masks = {column: mask.cpu().numpy() for column, mask in allowed.items()}

        def losses_of(rows: np.ndarray) -> torch.Tensor:
            return self._losses(cells[rows], {column: mask[rows] for column, mask in masks.items()})

        with advice_on_memory('batch_rows' if torch.is_grad_enabled() else 'sample_rows'):
            losses = self._group.batch_losses(cells, losses_of) if self._group else self._losses(cells, masks)
        nll, rule_loss = losses.float().to(tokens.device)
        return nll, rule_loss

    def _losses(self, tokens: np.ndarray, allowed: dict[int, np.ndarray]) -> torch.Tensor:
        tree, tries = TextTree(self.network), self.script.tries
        prompts = np.full(len(tokens), tree.extend(ROOT, tries[0].stems[0]))
        forks, queries = [], []
        for column, trie in enumerate(tries):
            forks.append(trie.forks_to(tokens[:, column]))
            if column in allowed:
                forks[-1] |= trie.forks_tilted_by(allowed[column])
            queries.append(edge_queries(tree, trie, prompts, forks[-1]))
            prompts = next_prompts(tree, tries, column, prompts, tokens[:, column])
        logits = tree.logits(*np.concatenate(queries, axis=1)).split([len(nodes) for nodes, _ in queries])

        nll = rule_loss = torch.zeros(len(tokens), dtype=torch.float64)
        for column, trie in enumerate(tries):
            choices = updated_choices(trie, trie.prior.expand(len(tokens), -1), forks[column], logits[column])
            log_probs = trie.token_log_probs(choices)
            nll = nll - log_probs[np.arange(len(tokens)), tokens[:, column]]
            if column in allowed:
                forbidden = torch.as_tensor(~allowed[column])
                rule_loss = rule_loss - log_probs.masked_fill(forbidden, -math.inf).logsumexp(dim=1)
        return torch.stack([nll, rule_loss])

    @contextlib.contextmanager
    def fitting(self) -> Iterator[None]:
        """Turn a failed allocation into advice, and freeze the model after training."""
        with advice_on_memory('batch_rows'):
            yield
        self.network.freeze()
        self._group = None

    def prepare_step(self) -> None:
        """Pool the gradients of all processes and clip them."""
        if self._group:
            self._group.sum_gradients(self.parameters())
        torch.nn.utils.clip_grad_norm_(self.parameters(), MAX_GRADIENT_NORM)

    def must_stop(self, out_of_budget: bool) -> bool:
        """All processes stop at the same step."""
        return self._group.any(out_of_budget) if self._group else out_of_budget

    def start(self, rows: int) -> TrieCursor:
        """Begin a batch of rows."""
        tree = TextTree(self.network, rows * len(self.script.longest_row))
        return TrieCursor(tree, self.script.tries, rows)

    def calibrate(self, shares: list[np.ndarray], rng: np.random.Generator) -> None:
        """Write one batch of rows, correcting each column's choices before they are drawn."""
        for trie, column_shares in zip(self.script.tries, shares):
            trie.set_shares(column_shares)
        cursor = self.start(min(self.probe_rows, self.cursor_rows))
        for _ in self.fields:
            cursor.advance(cursor.draw_calibrated(rng))

    def to_state(self) -> dict[str, Any]:
        """The model's and the tokenizer's files, and what was learned about each column."""
        self.network.freeze()
        return {
            'files': loading.to_files(self.network.model, self.script.tokenizer),
            'options': {name: getattr(self.options, name) for name in SAVED_OPTIONS},
            'is_packed': self.network.is_packed,
            'texts': self.script.texts,
            'pieces': self.script.pieces,
            'shares': [trie.shares for trie in self.script.tries],
            'biases': [trie.bias.numpy().copy() for trie in self.script.tries],
        }

    @classmethod
    def from_state(
        cls, fields: list[Field], state: dict[str, Any], device: torch.device = CPU
    ) -> 'PretrainedBackbone':
        """The inverse of `to_state`, in the precision that suits `device`. It downloads nothing."""
        options = Options.parse(state['options'])
        model, tokenizer = loading.from_files(state['files'], options.trust_remote_code)
        script = Script(tokenizer, [field.name for field in fields], state['texts'])
        if script.pieces != state['pieces']:
            raise InputError(
                'The saved tokenizer splits text differently. Use the same transformers version.'
            )
        for trie, shares, bias in zip(script.tries, state['shares'], state['biases']):
            trie.set_shares(shares)
            trie.bias = torch.tensor(bias)
        backbone = cls(fields, script, Network(model), options, device)
        backbone.network.set_packed(state['is_packed'])
        backbone.network.freeze()
        return backbone


def fit_to_script(model: Any, script: Script) -> Network:
    """Check that `model` can write the script's rows, and cut it down to them."""
    script.check_context(model)
    keep_pieces(model, script.pieces)
    network = Network(model)
    if not probes.is_causal(network, script.longest_row):
        raise loading.not_causal(model.name_or_path)
    probes.pack_if_equivalent(network, script.longest_row)
    return network
