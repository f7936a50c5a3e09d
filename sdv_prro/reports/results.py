"""Compare the measures of differently trained models with those of the real rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

REAL, REPLACEMENT, APPENDANT = 'Real', 'Replacement', 'Appendant'
DOUBLED, STRONG = 'Real Rows Twice', 'Strong Model'
# The measures that the verdict rests on, and what a model that knows nothing scores on the first.
CLASS_MEASURES, NUMBER_MEASURES = ('AUC', 'Average Precision'), ('R2',)
CHANCE = {'AUC': 0.5, 'R2': 0.0}
INTERVAL = (0.025, 0.975)
# Floating-point error: a smaller difference counts as zero.
ROUNDING = 1e-12


@dataclass
class Results:
    """By training rows, model and measure: the value, followed by its value on each bootstrap resample."""

    measures: dict[str, dict[str, dict[str, np.ndarray]]]

    @property
    def metrics(self) -> list[str]:
        """The names of the measures."""
        return list(next(iter(self.measures[REAL].values())))

    @property
    def deciding(self) -> tuple[str, ...]:
        """The measures that the verdict rests on. None depends on a decision threshold."""
        return CLASS_MEASURES if 'AUC' in self.metrics else NUMBER_MEASURES

    def mean(self, training: str, metric: str) -> np.ndarray:
        """A measure averaged over the models."""
        return np.mean([measures[metric] for measures in self.measures[training].values()], axis=0)

    def details(self, training: str) -> pd.DataFrame:
        """A row for each model and measure. The paper's utility U is the difference in log loss."""
        return pd.DataFrame(
            {'Model': model} | _compared(metric, self.measures[REAL][model][metric], values)
            for model, measures in self.measures[training].items()
            for metric, values in measures.items()
        )

    def summary(self, training: str) -> pd.DataFrame:
        """A row for each measure. Models are averaged first and divided afterwards."""
        return pd.DataFrame(_compared(x, self.mean(REAL, x), self.mean(training, x)) for x in self.metrics)

    def score(self, training: str) -> float:
        """The mean AUC (or R2) above chance as a share of the real rows'. Where they have none, NaN."""
        metric = self.deciding[0]
        real, other = (self.mean(name, metric)[0] - CHANCE[metric] for name in (REAL, training))
        return float(np.clip(other / real, 0, 1)) if real > 0 else np.nan

    def directions(self, training: str, against: str = REAL) -> set[int]:
        """For the deciding measures: 1 for a gain beyond noise, -1 for such a loss, 0 for neither."""
        intervals = (_interval(self.mean(training, x) - self.mean(against, x)) for x in self.deciding)
        return {interval_sign(low, high) for low, high in intervals}

    def real_beats_chance(self) -> bool:
        """Whether the real rows predict the target at all."""
        metric = self.deciding[0]
        return _interval(self.mean(REAL, metric))[0] > CHANCE[metric]


def interval_sign(low: float, high: float) -> int:
    """1 if the interval lies above zero, -1 if it lies below, else 0."""
    if low > ROUNDING:
        return 1
    return -1 if high < -ROUNDING else 0


def _interval(values: np.ndarray) -> tuple[float, float]:
    resampled = values[1:][~np.isnan(values[1:])]
    low, high = np.quantile(resampled, INTERVAL) if len(resampled) else (np.nan, np.nan)
    return float(low), float(high)


def _compared(metric: str, real: np.ndarray, other: np.ndarray) -> dict[str, str | float]:
    difference = other - real
    # A ratio to a negative R2 would have the wrong sign.
    change = np.divide(other, real, out=np.full_like(real, np.nan), where=real > 0) - 1
    return {
        'Metric': metric,
        'Real': real[0],
        'Synthetic': other[0],
        'Difference': difference[0],
        'Change': change[0],
        **dict(zip(('Difference Low', 'Difference High'), _interval(difference))),
        **dict(zip(('Change Low', 'Change High'), _interval(change))),
    }
