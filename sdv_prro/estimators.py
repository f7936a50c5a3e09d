"""Make a user's scikit-learn estimator repeatable."""

from typing import Any

from sklearn.base import clone


def seeded_copy(estimator: Any, seed: int) -> Any:
    """An unfitted copy in which every `random_state` that is None, nested ones included, is `seed`."""
    unset = [k for k, value in estimator.get_params().items() if k.endswith('random_state') and value is None]
    return clone(estimator).set_params(**dict.fromkeys(unset, seed))
