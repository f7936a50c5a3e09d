"""The paper's two neural models: a DNN of three layers of 256, and DeepFM (Guo et al., 2017)."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch.nn import functional

from sdv_prro.reports.features import person_answers

HIDDEN = (256, 256, 256)
EMBEDDING = 8
BATCH = 128
LEARNING_RATE = 3e-3
MAX_STEPS = 500
# Training stops after `PATIENCE` checks in which the held-out loss fell by less than this share.
PATIENCE, MIN_IMPROVEMENT = 3, 0.01
# Below this loss, a fall is no improvement: on separable classes it would never end.
NEGLIGIBLE_LOSS = 1e-3
MAX_HELD_OUT = 2000
# Standardised outliers beyond this would swamp the products in DeepFM.
CLIP = 8.0


class _Network(torch.nn.Module):
    """A perceptron. Given `fields`, it reads embeddings that it shares with a factorisation machine."""

    def __init__(self, width: int, prior: torch.Tensor, fields: np.ndarray | None, seed: int) -> None:
        super().__init__()
        generator = torch.Generator().manual_seed(seed)

        def weights(rows: int, columns: int, scale: float) -> torch.nn.Parameter:
            return torch.nn.Parameter(
                torch.randn(rows, columns, generator=generator, dtype=torch.float32) * scale
            )

        self.outputs = len(prior)
        self.fields = None if fields is None else torch.from_numpy(fields)
        if fields is not None:
            self.field_count = int(fields.max()) + 1
            size = max(EMBEDDING // self.outputs, 2) * self.outputs
            self.embeddings = weights(width, size, 0.05)
            self.linear = weights(width, self.outputs, 0.0)
            width = self.field_count * size
        sizes = (width, *HIDDEN)
        self.layers = torch.nn.ParameterList(weights(a, b, a**-0.5) for a, b in pairwise(sizes))
        self.biases = torch.nn.ParameterList(torch.zeros(size, dtype=torch.float32) for size in HIDDEN)
        self.head = weights(HIDDEN[-1], self.outputs, 0.01)
        self.prior = torch.nn.Parameter(prior)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        hidden, shallow, layers = features, self.prior, list(self.layers)
        if self.fields is not None:
            pairs = (features @ self.embeddings).square() - features.square() @ self.embeddings.square()
            shallow = shallow + features @ self.linear + pairs.unflatten(1, (self.outputs, -1)).sum(2) / 2
            # Embedding is linear, so it is folded into the first layer once and not done for each row.
            by_field = layers[0].unflatten(0, (self.field_count, -1))  # [fields, size, hidden]
            layers[0] = (self.embeddings[:, None] @ by_field.index_select(0, self.fields))[:, 0]
        for layer, bias in zip(layers, self.biases):
            hidden = torch.addmm(bias, hidden, layer).relu()
        return shallow + hidden @ self.head


@dataclass
class NeuralModel:
    """Trained with Adam until the loss on a held-out seventh of the people stops falling."""

    factorised: bool
    is_classifier: bool
    random_state: int

    def fit_predict(
        self,
        train: np.ndarray,
        answers: np.ndarray,
        validation: np.ndarray,
        fields: np.ndarray,
        people: np.ndarray,
    ) -> np.ndarray:
        """Probabilities of the classes 0, 1, ..., or estimates of a standardised number."""
        features = torch.from_numpy(train).clamp(-CLIP, CLIP)
        if self.is_classifier:
            truth = torch.from_numpy(answers)
            log_counts = truth.bincount().log()
            prior = log_counts[1:] - log_counts[0]
        else:
            truth, prior = torch.from_numpy(answers).float(), torch.zeros(1, dtype=torch.float32)
        network = _Network(train.shape[1], prior, fields if self.factorised else None, self.random_state)
        self._train(network, features, truth, people)
        with torch.no_grad():
            batches = torch.from_numpy(validation).clamp(-CLIP, CLIP).split(8 * BATCH)
            scores = torch.cat([self._scores(network, batch) for batch in batches]).double()
        return (scores.softmax(1) if self.is_classifier else scores).numpy()

    def _scores(self, network: _Network, features: torch.Tensor) -> torch.Tensor:
        """The first class is the reference, so a binary target has the usual single logit."""
        output = network(features)
        return functional.pad(output, (1, 0)) if self.is_classifier else output[:, 0]

    def _train(
        self, network: _Network, features: torch.Tensor, truth: torch.Tensor, people: np.ndarray
    ) -> None:
        rng = np.random.default_rng(self.random_state)
        training, held_out = _split_rows(truth.numpy(), people, rng)
        criterion = functional.cross_entropy if self.is_classifier else functional.mse_loss

        def loss(rows: np.ndarray) -> torch.Tensor:
            return criterion(self._scores(network, features[rows]), truth[rows])

        optimizer = torch.optim.Adam(network.parameters(), lr=LEARNING_RATE, fused=True)
        check_every = int(np.clip(len(training) // BATCH, 5, 40))
        best_loss, last_improved, best = np.inf, 0, network.state_dict()
        for step in range(1, MAX_STEPS + 1):
            optimizer.param_groups[0]['lr'] = LEARNING_RATE * (1 - step / MAX_STEPS)
            optimizer.zero_grad()
            loss(rng.choice(training, min(BATCH, len(training)), replace=False)).backward()
            optimizer.step()
            if step % check_every:
                continue
            with torch.no_grad():
                current = loss(held_out).item()
            if current < best_loss * (1 - MIN_IMPROVEMENT) and current > NEGLIGIBLE_LOSS:
                last_improved = step
            if current < best_loss:
                best_loss = current
                best = {name: tensor.clone() for name, tensor in network.state_dict().items()}
            if step - last_improved >= PATIENCE * check_every:
                break
        network.load_state_dict(best)


def _split_rows(
    answers: np.ndarray, people: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Training rows, and the rows of a stratified sample of people. With too few, all rows serve as both."""
    strata = person_answers(answers, people)
    by_answer = np.lexsort((rng.random(len(strata)), strata))
    stride = max(7, min(len(answers) // MAX_HELD_OUT, len(strata)))
    if len(strata) < stride:
        return np.arange(len(answers)), np.arange(len(answers))
    is_held_out = np.isin(people, by_answer[stride // 2 :: stride])
    return np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)
