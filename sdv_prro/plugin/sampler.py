"""The synthesizer as an imbalanced-learn sampler, so that a pipeline fits it inside each fold."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from imblearn.base import BaseSampler
from imblearn.utils import check_sampling_strategy, check_target_type
from sdv.metadata import Metadata
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from sdv_prro.errors import InputError
from sdv_prro.model.config import check_count
from sdv_prro.plugin.sdv.synthesizer import RULE_LOSS_WEIGHT, PRROSynthesizer

_OWN_PARAMETERS = ('sampling_strategy', 'num_rows', 'constraints', 'metadata')


class PRROSampler(BaseSampler):
    """Returns the real rows, followed by synthetic ones.

    Args:
        sampling_strategy: How many rows each class ends up with, as for imbalanced-learn's over-samplers.
        num_rows: Instead, add this many rows of all classes, in the shares that the synthesizer gives them.
        constraints: Rules on the columns. An array's are named '0', '1', ..., and `y` is 'target' if unnamed.
        metadata: Sdtypes of `X`'s columns, where their dtypes do not tell.

    The other arguments are those of `PRROSynthesizer`. The fitted one is `synthesizer_`.
    """

    _sampling_type = 'over-sampling'
    _parameter_constraints: dict[str, Any] = {}

    def __init__(
        self,
        *,
        sampling_strategy: Any = 'auto',
        num_rows: int | None = None,
        constraints: Iterable[Any] | None = None,
        metadata: Metadata | None = None,
        positive_class: Any = None,
        optimize_for: str = 'fidelity',
        label_temperature: float | None = None,
        backbone: str = 'compact',
        backbone_options: dict[str, Any] | None = None,
        pruning: Any = 'auto',
        column_order: str = 'target_last',
        label_model: Any = 'auto',
        exclude_features: Iterable[Any] = (),
        protect_rare_values: bool = True,
        rule_loss_weight: float = RULE_LOSS_WEIGHT,
        enforce_rules: bool = True,
        epochs: int | None = None,
        max_fit_seconds: float | None = None,
        device: str = 'auto',
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        # scikit-learn's `clone` needs each argument stored as it is, under its own name.
        self.__dict__.update({name: value for name, value in locals().items() if name != 'self'})

    def fit(self, X: Any, y: Any, **params: Any) -> 'PRROSampler':
        """Check the input and count the rows to add, as imbalanced-learn's samplers do."""
        validate_data(self, X, skip_check_array=True)
        labels = check_target_type(y)
        self.sampling_strategy_ = check_sampling_strategy(self.sampling_strategy, labels, self._sampling_type)
        return self

    def fit_resample(self, X: Any, y: Any, **params: Any) -> tuple[Any, Any]:
        """`X` and `y` with the synthetic rows added, in the containers that they came in."""
        if np.ndim(X) != 2 or len(np.squeeze(np.asarray(y)).shape) != 1 or np.shape(X)[0] != len(y):
            raise InputError('X must be a DataFrame or a 2-D array, and y must hold one label for each row.')
        features, labels = self._frames(X, y)
        rows = self._fit_resample(features, labels)
        features, labels = (
            pd.concat([real, new], ignore_index=True) for real, new in zip((features, labels), rows)
        )
        if isinstance(y, pd.DataFrame | pd.Series):
            new_y = labels.to_frame(y.columns[0]) if isinstance(y, pd.DataFrame) else labels.rename(y.name)
        else:
            new_y = labels.to_numpy(np.asarray(y).dtype)
        return (features if isinstance(X, pd.DataFrame) else features.to_numpy(np.asarray(X).dtype)), new_y

    def _fit_resample(self, X: pd.DataFrame, y: pd.Series) -> tuple[pd.DataFrame, pd.Series]:
        """Only the synthetic rows."""
        if self.num_rows is None:
            self.fit(X, y.to_numpy())
            rows = int(sum(self.sampling_strategy_.values()))
            shares = dict.fromkeys(y.unique(), 0.0) | {
                x: n / max(rows, 1) for x, n in self.sampling_strategy_.items()
            }
        else:
            check_count('num_rows', rows := self.num_rows, 0)
            shares = None
        options = {
            name: value for name, value in self.get_params(deep=False).items() if name not in _OWN_PARAMETERS
        }
        if isinstance(self.random_state, np.random.RandomState):
            options['random_state'] = int(check_random_state(self.random_state).randint(2**31))
        table = pd.concat([X, y], axis=1)
        self.synthesizer_ = PRROSynthesizer(self._metadata(table, str(y.name)), target=y.name, **options)
        self.synthesizer_.add_constraints(
            [*getattr(self.metadata, 'constraints', ()), *(self.constraints or ())]
        )
        [name] = self.synthesizer_.metadata.tables
        self.synthesizer_.fit({name: table})
        synthetic = self.synthesizer_.sample(rows, class_shares=shares if rows else None)[name]
        return synthetic[X.columns], synthetic[y.name]

    def _frames(self, X: Any, y: Any) -> tuple[pd.DataFrame, pd.Series]:
        features = X if isinstance(X, pd.DataFrame) else pd.DataFrame(np.asarray(X)).infer_objects()
        labels = (
            y.iloc[:, 0]
            if isinstance(y, pd.DataFrame)
            else y
            if isinstance(y, pd.Series)
            else pd.Series(np.ravel(y))
        )
        name = 'target' if labels.name is None else str(labels.name)
        while name in map(str, features):
            name += '_'
        return features.reset_index(drop=True), labels.reset_index(drop=True).rename(name)

    def _metadata(self, table: pd.DataFrame, target: str) -> Metadata:
        """Every column is learned unless `metadata` says otherwise, since a pipeline's input has no keys."""
        given = self.metadata.to_dict()['tables'] if self.metadata else {'table': {'columns': {}}}
        name, described = next(iter(given.items()))
        columns = {}
        for label, cells in table.items():
            is_number = pd.api.types.is_any_real_numeric_dtype(cells)
            is_class = str(label) == target and (self.num_rows is None or cells.nunique() <= 20)
            sdtype = 'datetime' if cells.dtype.kind == 'M' else 'numerical' if is_number else 'categorical'
            spec = described['columns'].get(str(label), {'sdtype': sdtype})
            columns[str(label)] = {'sdtype': 'categorical'} if is_class else spec
        return Metadata.load_from_dict({'tables': {name: described | {'columns': columns}}})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.input_tags.sparse = False
        return tags
