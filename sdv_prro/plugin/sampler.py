"""The synthesizer as an imbalanced-learn sampler, so that a pipeline fits it inside each fold."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from imblearn.base import BaseSampler
from imblearn.utils import check_sampling_strategy, check_target_type
from sdv.metadata import Metadata
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, validate_data

from sdv_prro.checks import whole_number
from sdv_prro.errors import InputError
from sdv_prro.model.config import Config, options_of, with_option_docs
from sdv_prro.plugin.sdv.synthesizer import PRROSynthesizer
from sdv_prro.table.detection import sdtype_by_dtype


@dataclass(kw_only=True, eq=False, repr=False)
class PRROSampler(Config, BaseSampler):
    """Adds synthetic rows to the real ones, inside an imbalanced-learn pipeline.

    Args:
        sampling_strategy: How many rows each class ends up with, as for imbalanced-learn's over-samplers.
        num_rows: Instead, add this many rows of all classes, in the shares that the synthesizer gives them.
        constraints: Rules on the columns. An array's are named '0', '1', ..., and `y` is 'target' if unnamed.
        metadata: Sdtypes of `X`'s columns, where their dtypes do not tell.
        {options}

    Attributes:
        synthesizer_: After `fit_resample`, the fitted `PRROSynthesizer`.

    Example:
        >>> import numpy as np
        >>> from sdv_prro import PRROSampler
        >>> X, y = np.random.default_rng(0).normal(size=(100, 2)), np.repeat([0, 1], [90, 10])
        >>> np.bincount(PRROSampler(random_state=0).fit_resample(X, y)[1]).tolist()
        [90, 90]
    """

    __doc__ = with_option_docs(__doc__)
    _sampling_type = 'over-sampling'
    _parameter_constraints = {}  # type: ignore[var-annotated]

    sampling_strategy: Any = 'auto'
    num_rows: int | None = None
    constraints: Iterable[Any] | None = None
    metadata: Metadata | None = None
    verbose: bool = False

    def fit(self, X: Any, y: Any, **params: Any) -> 'PRROSampler':
        """Check the input and count the rows to add, as imbalanced-learn's samplers do.

        Args:
            X: The features.
            y: The classes.
            **params: Not used.

        Returns:
            This sampler.
        """
        _, labels = self._frames(X, y)
        self.sampling_strategy_ = self._rows_by_class(labels)
        return self

    def fit_resample(self, X: Any, y: Any, **params: Any) -> tuple[Any, Any]:
        """Fit a synthesizer and add its rows.

        Args:
            X: The features, as a DataFrame, a dense 2-D array or a list of rows.
            y: The target, with one value or one one-hot row for each row.
            **params: Not used.

        Returns:
            `X` and `y` in the containers that they came in, with the synthetic rows after the real ones.

        Raises:
            InputError: The shapes do not match, or an option is wrong.
        """
        real = self._frames(X, y)
        features, labels = (
            pd.concat(parts, ignore_index=True) for parts in zip(real, self._fit_resample(*real))
        )
        if _is_one_hot(y):
            labels = pd.DataFrame(np.eye(np.shape(y)[1], dtype=np.asarray(y).dtype)[labels])
        return _like(X, features), _like(y, labels)

    def _fit_resample(self, X: pd.DataFrame, y: pd.Series) -> tuple[pd.DataFrame, pd.Series]:
        """Only the synthetic rows."""
        if self.num_rows is None:
            self.sampling_strategy_ = self._rows_by_class(y)
            rows = int(sum(self.sampling_strategy_.values()))
            shares = {label: self.sampling_strategy_.get(label, 0) / max(rows, 1) for label in y.unique()}
        else:
            whole_number(0).check('num_rows', self.num_rows)
            rows, shares = self.num_rows, None
        options = options_of(self)
        if isinstance(self.random_state, np.random.RandomState):
            options['random_state'] = int(self.random_state.randint(2**31))
        table = pd.concat([X, y], axis=1)
        self.synthesizer_ = PRROSynthesizer(self._metadata(table, str(y.name)), target=y.name, **options)
        self.synthesizer_.add_constraints(
            [*getattr(self.metadata, 'constraints', ()), *(self.constraints or ())]
        )
        [name] = self.synthesizer_.metadata.tables
        self.synthesizer_.fit({name: table})
        synthetic = self.synthesizer_.sample(rows, class_shares=shares if rows else None)[name]
        return synthetic[X.columns], synthetic[y.name]

    def _rows_by_class(self, labels: pd.Series) -> dict[Any, int]:
        classes = labels.to_numpy()
        check_classification_targets(classes)
        return check_sampling_strategy(self.sampling_strategy, classes, self._sampling_type)

    def _frames(self, X: Any, y: Any) -> tuple[pd.DataFrame, pd.Series]:
        """The checked input, as a table and a named column with plain indexes."""
        try:
            features = X if isinstance(X, pd.DataFrame) and X.size else _feature_frame(X)
            validate_data(self, features, y, skip_check_array=True)
            labels = _label_column(y)
        except (TypeError, ValueError) as error:
            raise InputError(
                f'X must be a DataFrame or a dense 2-D array, and y its labels. {error}'
            ) from error
        if len(features) != len(labels):
            raise InputError(
                f'y must hold one label for each row: X has {len(features):,}, and y {len(labels):,}.'
            )
        name = 'target' if labels.name is None else str(labels.name)
        while name in map(str, features):
            name += '_'
        return features.reset_index(drop=True), labels.reset_index(drop=True).rename(name)

    def _metadata(self, table: pd.DataFrame, target: str) -> Metadata:
        """Every column is learned unless `metadata` says otherwise, since a pipeline's input has no keys."""
        given = self.metadata.to_dict()['tables'] if self.metadata else {'table': {'columns': {}}}
        name, described = next(iter(given.items()))
        columns = {
            str(label): described['columns'].get(
                str(label), {'sdtype': sdtype_by_dtype(cells, label == target)}
            )
            for label, cells in table.items()
        }
        if self.num_rows is None:
            columns[target] = {'sdtype': 'categorical'}
        return Metadata.load_from_dict({'tables': {name: described | {'columns': columns}}})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.input_tags.sparse = False
        return tags


def _feature_frame(X: Any) -> pd.DataFrame:
    # As objects, the numbers and the text of a list keep their types.
    cells = check_array(X, dtype=object if isinstance(X, list) else None, ensure_all_finite=False)
    return pd.DataFrame(cells).infer_objects()


def _is_one_hot(y: Any) -> bool:
    return np.asarray(y).ndim == 2 and np.asarray(y).shape[1] > 1


def _label_column(y: Any) -> pd.Series:
    if isinstance(y, pd.Series | pd.DataFrame) and not _is_one_hot(y):
        return y if isinstance(y, pd.Series) else y.iloc[:, 0]
    return pd.Series(check_target_type(np.asarray(y)))


def _like(given: Any, rows: pd.DataFrame | pd.Series) -> Any:
    """The rows in the container, and under the names, that the input came in."""
    if isinstance(given, pd.Series):
        return rows.rename(given.name)
    if isinstance(given, pd.DataFrame):
        return pd.DataFrame(rows).set_axis(given.columns, axis=1)
    if isinstance(given, list):
        return rows.astype(object).to_numpy().tolist()
    return rows.to_numpy(np.asarray(given).dtype)
