"""The training loop of every backbone: early stopping, a time budget and the rule loss."""

import itertools
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import torch
from tqdm.auto import tqdm

from sdv_prro.backbones.contract import Backbone
from sdv_prro.backbones.optimizer import AdamW

HELD_OUT_SHARE = 1 / 8
MOST_HELD_OUT = 1024
# The held-out loss must fall by this much, in nats per column, to count as progress.
MIN_PROGRESS = 5e-4
RATE_CUT = 0.3
WARMUP_STEPS = 10
# Larger batches fall out of the processor's cache.
LOOK_ROWS = 256


@dataclass
class TrainingRows:
    """Token rows, their weights and, per column position, the tokens that the rules allow."""

    tokens: np.ndarray
    weights: np.ndarray
    # A table of distinct masks, and each row's index into it.
    allowed: dict[int, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)


@dataclass
class Budget:
    """The user's limits on one training run."""

    epochs: int | None = None
    seconds: float | None = None
    rule_loss_weight: float = 0.0
    verbose: bool = False


def train(
    backbone: Backbone, rows: TrainingRows, budget: Budget, rng: np.random.Generator
) -> list[dict[str, float]]:
    """Leave `backbone` at its best held-out loss, and return the losses at each look."""
    with backbone.fitting():
        return _train(backbone, rows, budget, rng)


def _train(
    backbone: Backbone, rows: TrainingRows, budget: Budget, rng: np.random.Generator
) -> list[dict[str, float]]:
    deadline = time.monotonic() + (budget.seconds or math.inf)
    recipe = backbone.recipe(len(rows.tokens))
    order = rng.permutation(len(rows.tokens))
    held_out = order[: max(1, min(int(len(order) * HELD_OUT_SHARE), backbone.probe_rows, MOST_HELD_OUT))]
    fitted = order[len(held_out) :] if len(order) > 1 else order
    steps_per_epoch = math.ceil(len(fitted) / recipe.batch_rows)
    last_step = budget.epochs * steps_per_epoch if budget.epochs else math.inf

    parameters = [parameter for parameter in backbone.parameters() if parameter.requires_grad]
    optimizer = AdamW(parameters, recipe.weight_decay)
    average = _copies(parameters) if recipe.average_decay else []
    best, best_score = _copies(parameters), math.inf
    history: list[dict[str, float]] = []
    recent: list[float] = []
    stale = cuts = 0
    # The rule loss falls in steps, with long plateaus between them.
    patience = recipe.patience * (2 if rows.allowed else 1)

    backbone.train()
    with tqdm(desc='Training', unit=' steps', disable=not budget.verbose) as progress:
        for step, batch in enumerate(_batches(fitted, steps_per_epoch, rng), start=1):
            loss = _loss(backbone, rows, batch, budget.rule_loss_weight)
            loss.backward()
            backbone.prepare_step()
            optimizer.step(recipe.learning_rate * RATE_CUT**cuts * min(1, step / WARMUP_STEPS))
            recent.append(loss.item())
            for mean, parameter in zip(average, parameters):
                mean.lerp_(parameter.detach(), max(1 - recipe.average_decay, 4 / (step + 3)))
            progress.update()

            out_of_budget = backbone.must_stop(step >= last_step or time.monotonic() >= deadline)
            if step % recipe.check_steps and not out_of_budget:
                continue
            _swap(parameters, average)
            held_out_loss = _mean_loss(backbone, rows, held_out, budget.rule_loss_weight)
            score = held_out_loss
            if recipe.gap_penalty:
                seen_loss = _mean_loss(backbone, rows, fitted[: len(held_out)], budget.rule_loss_weight)
                score += recipe.gap_penalty * (held_out_loss - seen_loss)
            stale = 0 if score < best_score - MIN_PROGRESS else stale + 1
            if score < best_score:
                best, best_score = _copies(parameters), score
            _swap(parameters, average)
            history.append({
                'Epoch': step / steps_per_epoch,
                'Loss': float(np.mean(recent)),
                'Validation Loss': held_out_loss,
            })  # fmt: skip
            recent.clear()
            progress.set_postfix_str(f'held-out loss {held_out_loss:.4f}', refresh=False)
            if stale >= patience:
                stale, cuts = 0, cuts + 1
            if out_of_budget or cuts > recipe.rate_cuts:
                break
    _swap(parameters, best)
    backbone.eval()
    return history


def _batches(rows: np.ndarray, per_epoch: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    for _ in itertools.count():
        yield from np.array_split(rng.permutation(rows), per_epoch)


def _loss(backbone: Backbone, rows: TrainingRows, batch: np.ndarray, rule_weight: float) -> torch.Tensor:
    """The weighted mean loss of a batch, in nats per column."""
    device = next(backbone.parameters()).device
    allowed = {
        position: torch.as_tensor(masks[index[batch]], device=device)
        for position, (masks, index) in rows.allowed.items()
    }
    likelihood, rule_loss = backbone(torch.as_tensor(rows.tokens[batch], device=device).long(), allowed)
    weights = rows.weights[batch] / (rows.weights.mean() * len(batch) * rows.tokens.shape[1])
    losses = likelihood + rule_weight * rule_loss if allowed else likelihood
    return losses.float() @ torch.as_tensor(weights, dtype=torch.float32, device=device)


@torch.no_grad()
def _mean_loss(backbone: Backbone, rows: TrainingRows, chosen: np.ndarray, rule_weight: float) -> float:
    backbone.eval()
    batches = np.array_split(chosen, math.ceil(len(chosen) / min(backbone.cursor_rows, LOOK_ROWS)))
    total = sum(len(batch) * _loss(backbone, rows, batch, rule_weight).item() for batch in batches)
    backbone.train()
    return total / len(chosen)


def _copies(parameters: list[torch.nn.Parameter]) -> list[torch.Tensor]:
    return [parameter.detach().clone() for parameter in parameters]


def _swap(parameters: list[torch.nn.Parameter], others: list[torch.Tensor]) -> None:
    for parameter, other in zip(parameters, others):
        parameter.data, other.data = other.data, parameter.data
