"""Drawing tokens from a table of probabilities."""

import numpy as np
import torch

# No token's odds fall below the exponential of this, so that a mask always leaves something to draw.
LOWEST_LOGIT = -50.0
MATCHING_ROUNDS = 30


class TableCursor:
    """`draw` and `log_prob` for a column whose whole distribution is at hand."""

    # [tokens, rows], positive but not normalised. With rows last, every operation is a vector one.
    odds: torch.Tensor

    @staticmethod
    def exponentiated(logits: torch.Tensor) -> torch.Tensor:
        """Turn `[tokens, rows]` of logits into odds, in place."""
        return logits.sub_(logits.amax(0)).clamp_(min=LOWEST_LOGIT).exp_()

    def draw(self, weights: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
        """Draw each row's token."""
        running = _running_sums(self._tilted(weights))
        # Stratified sampling: one draw from each slice of the unit interval, in random order. Every row is
        # still an exact draw, but the column's shares vary less from sample to sample.
        rows = running.shape[1]
        uniform = ((rng.permutation(rows) + rng.random(rows)) / rows).clip(1e-7, 1 - 1e-6)
        threshold = running[-1] * torch.as_tensor(uniform, dtype=running.dtype, device=running.device)
        return running.lt_(threshold).sum(0).long().cpu().numpy()

    def log_prob(self, tokens: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """The log probability with which `draw` would give `tokens`."""
        odds = self._tilted(weights)
        chosen = odds.gather(0, torch.as_tensor(tokens, device=odds.device)[None])[0]
        return (chosen.double().log() - odds.sum(0).double().log()).cpu().numpy()

    def _tilted(self, weights: np.ndarray | None) -> torch.Tensor:
        if weights is None:
            return self.odds
        return self.odds * torch.as_tensor(weights, dtype=self.odds.dtype, device=self.odds.device).T


class LoneCursor(TableCursor):
    """One column with given logits, `[rows, tokens]`."""

    def __init__(self, logits: np.ndarray) -> None:
        self.odds = self.exponentiated(torch.tensor(logits.T.copy(), dtype=torch.float32))

    def advance(self, tokens: np.ndarray) -> None:
        """Nothing follows."""


def match_shares(
    odds: torch.Tensor,
    shares: np.ndarray,
    noise: np.ndarray | float = 0.0,
    row_weights: np.ndarray | None = None,
    rounds: int = MATCHING_ROUNDS,
) -> torch.Tensor:
    """A factor for each token of `[tokens, rows]`, under which the tokens have these shares on average.

    This is iterative proportional fitting. `noise` is the sampling error of the shares in this batch: a gap
    smaller than that is closed only in part.
    """
    wanted, slack = (torch.as_tensor(part).to(odds) for part in (shares, noise + 1e-9))
    rows = torch.as_tensor(np.ones(odds.shape[1]) if row_weights is None else row_weights).to(odds)
    factors = torch.ones_like(wanted)
    for _ in range(rounds):
        expected = factors * (odds @ (rows / (factors @ odds))) / rows.sum()
        factors = (factors * (wanted + slack) / (expected + slack * factors)).clamp(1e-12, 1e12)
    return factors


def _running_sums(odds: torch.Tensor) -> torch.Tensor:
    """Cumulative sums down the tokens. On a CPU, adding whole lines is several times faster than `cumsum`."""
    if not odds.is_cpu or odds.shape[1] < 256:
        return odds.cumsum(0)
    lines = odds.numpy()
    running = np.empty(lines.shape, lines.dtype)
    running[0] = lines[0]
    for token in range(1, len(lines)):
        np.add(running[token - 1], lines[token], out=running[token])
    return torch.from_numpy(running)
