"""The training loop of every backbone: early stopping, a time budget and the rule loss."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
import torch
from tqdm.auto import tqdm

from sdv_prro.backbones.contract import Backbone, Recipe
from sdv_prro.backbones.optimizer import AdamW

# This block was tuned on the holdout rows of other splits of the benchmark tables.
HELD_OUT_SHARE = 1 / 8
MOST_HELD_OUT = 1024
# The held-out loss must fall by this much, in nats per column, to count as progress.
MIN_PROGRESS = 5e-4
RATE_CUT = 0.3
WARMUP_STEPS = 10

# Larger batches fall out of the processor's cache.
EVALUATION_BATCH_ROWS = 256


@dataclass
class TrainingRows:
    """Token rows, their weights and, per column position, the tokens that the rules allow."""

    tokens: np.ndarray
    weights: np.ndarray
    # A table of distinct masks, and each row's index into it.
    allowed: dict[int, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)
    # An integer for each row, shared by the rows of one person. None makes each row its own person.
    people: np.ndarray | None = None

    @property
    def effective_rows(self) -> int:
        """How many independent rows the table is worth: the geometric mean of its rows and its people.

        A person's rows may be copies or independent. On Adult with 40 rows a person, sizing the compact
        backbone by this lowered the loss on new people by 6.6 nats a row for copies, and raised it by 0.04
        for independent rows.
        """
        people = len(self.tokens) if self.people is None else len(np.unique(self.people))
        return math.isqrt(people * len(self.tokens))


@dataclass
class Budget:
    """The user's limits on one training run."""

    epochs: int | None = None
    seconds: float | None = None
    rule_loss_weight: float = 0.0
    verbose: bool = False


class _Checkpoints:
    """A moving average of the weights, the best weights so far, and when to cut the learning rate."""

    def __init__(self, parameters: list[torch.nn.Parameter], recipe: Recipe, has_rules: bool) -> None:
        self.parameters, self.decay = parameters, recipe.average_decay
        self.average = _copies(parameters) if recipe.average_decay else []
        self.best, self.best_score = _copies(parameters), math.inf
        # The rule loss falls in steps, with long plateaus between them.
        self.patience = recipe.patience * (2 if has_rules else 1)
        self.stale = self.rate_cuts = 0

    def update_average(self, step: int) -> None:
        """Early steps count for more, so that the initial weights are soon forgotten."""
        for mean, parameter in zip(self.average, self.parameters):
            mean.lerp_(parameter.detach(), max(1 - self.decay, 4 / (step + 3)))

    def evaluate(self, loss_and_score: Callable[[], tuple[float, float]]) -> float:
        """Keep the averaged weights if their score is the lowest yet, and return their held-out loss."""
        _swap(self.parameters, self.average)
        held_out_loss, score = loss_and_score()
        self.stale = 0 if score < self.best_score - MIN_PROGRESS else self.stale + 1
        if score < self.best_score:
            self.best, self.best_score = _copies(self.parameters), score
        if self.stale >= self.patience:
            self.stale, self.rate_cuts = 0, self.rate_cuts + 1
        _swap(self.parameters, self.average)
        return held_out_loss


def train(
    backbone: Backbone, rows: TrainingRows, budget: Budget, rng: np.random.Generator
) -> list[dict[str, float]]:
    """Leave `backbone` at its best checkpoint, and return the losses at each evaluation."""
    deadline = time.monotonic() + (budget.seconds or math.inf)
    recipe = backbone.recipe(rows.effective_rows)
    fitted, held_out = split_holdout(rows, min(backbone.probe_rows, MOST_HELD_OUT), rng)
    steps_per_epoch = math.ceil(len(fitted) / recipe.batch_rows)
    last_step = budget.epochs * steps_per_epoch if budget.epochs else math.inf
    history, losses = [], []

    def loss_and_score() -> tuple[float, float]:
        loss = _mean_loss(backbone, rows, held_out, budget.rule_loss_weight)
        if not recipe.gap_penalty:
            return loss, loss
        training_loss = _mean_loss(backbone, rows, fitted[: len(held_out)], budget.rule_loss_weight)
        return loss, loss + recipe.gap_penalty * (loss - training_loss)

    with backbone.fitting(), tqdm(desc='Training', unit=' steps', disable=not budget.verbose) as progress:
        parameters = [parameter for parameter in backbone.train().parameters() if parameter.requires_grad]
        optimizer = AdamW(parameters, recipe.weight_decay)
        checkpoints = _Checkpoints(parameters, recipe, bool(rows.allowed))
        for step, batch in enumerate(_batches(fitted, steps_per_epoch, rng), start=1):
            loss = _loss(backbone, rows, batch, budget.rule_loss_weight)
            loss.backward()
            backbone.prepare_step()
            optimizer.step(
                recipe.learning_rate * RATE_CUT**checkpoints.rate_cuts * min(1, step / WARMUP_STEPS)
            )
            checkpoints.update_average(step)
            losses.append(loss.item())
            progress.update()

            out_of_budget = backbone.must_stop(step >= last_step or time.monotonic() >= deadline)
            if step % recipe.evaluation_steps == 0 or out_of_budget:
                epoch, held_out_loss = step / steps_per_epoch, checkpoints.evaluate(loss_and_score)
                history.append(
                    {'Epoch': epoch, 'Loss': float(np.mean(losses)), 'Validation Loss': held_out_loss}
                )
                losses.clear()
                progress.set_postfix_str(f'held-out loss {held_out_loss:.4f}', refresh=False)
            if out_of_budget or checkpoints.rate_cuts > recipe.rate_cuts:
                break
        _swap(parameters, checkpoints.best)
        backbone.eval()
    return history


def split_holdout(rows: TrainingRows, most: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The rows to train on, and at most `most` rows of other people to evaluate on, each shuffled.

    A table of one person is split by row, and a lone row serves as both.
    """
    order = rng.permutation(len(rows.tokens))
    wanted = max(1, min(int(len(order) * HELD_OUT_SHARE), most))
    if rows.people is None or np.ptp(rows.people) == 0:
        return order[wanted:] if len(order) > 1 else order, order[:wanted]
    people, sizes = np.unique(rows.people, return_counts=True)
    # People in random order, but those too large for the holdout last. The very last is always trained on.
    queue = np.lexsort([rng.random(len(people)), np.maximum(sizes, wanted)])[:-1]
    chosen = queue[: max(1, np.searchsorted(np.cumsum(sizes[queue]), wanted, 'right'))]
    is_held_out = np.isin(rows.people[order], people[chosen])
    return order[~is_held_out], order[is_held_out][:most]


def _batches(rows: np.ndarray, per_epoch: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    while True:
        yield from np.array_split(rng.permutation(rows), per_epoch)


def _loss(backbone: Backbone, rows: TrainingRows, batch: np.ndarray, rule_weight: float) -> torch.Tensor:
    """The weighted mean loss of a batch, in nats per column."""
    device = next(backbone.parameters()).device
    allowed = {
        position: torch.as_tensor(masks[index[batch]], device=device)
        for position, (masks, index) in rows.allowed.items()
    }
    nll, rule_loss = backbone(torch.as_tensor(rows.tokens[batch], device=device).long(), allowed)
    weights = rows.weights[batch] / (rows.weights.mean() * len(batch) * rows.tokens.shape[1])
    losses = nll + rule_weight * rule_loss if allowed else nll
    return losses.float() @ torch.as_tensor(weights, dtype=torch.float32, device=device)


@torch.no_grad()
def _mean_loss(backbone: Backbone, rows: TrainingRows, chosen: np.ndarray, rule_weight: float) -> float:
    backbone.eval()
    batches = np.array_split(
        chosen, math.ceil(len(chosen) / min(backbone.cursor_rows, EVALUATION_BATCH_ROWS))
    )
    total = sum(len(batch) * _loss(backbone, rows, batch, rule_weight).item() for batch in batches)
    backbone.train()
    return total / len(chosen)


def _copies(parameters: list[torch.nn.Parameter]) -> list[torch.Tensor]:
    return [parameter.detach().clone() for parameter in parameters]


def _swap(parameters: list[torch.nn.Parameter], others: list[torch.Tensor]) -> None:
    for parameter, other in zip(parameters, others):
        parameter.data, other.data = other.data, parameter.data
