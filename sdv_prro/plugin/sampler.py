"""The synthesizer as an imbalanced-learn sampler, so that a pipeline fits it inside each fold."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from imblearn.base import BaseSampler
from imblearn.utils import check_sampling_strategy, check_target_type
from sdv.metadata import Metadata
from sklearn.utils.validation import validate_data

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
        validate_data(self, X, skip_check_array=True)
        labels = check_target_type(y)
        self.sampling_strategy_ = check_sampling_strategy(self.sampling_strategy, labels, self._sampling_type)
        return self

    def fit_resample(self, X: Any, y: Any, **params: Any) -> tuple[Any, Any]:
        """Fit a synthesizer and add its rows.

        Args:
            X: The features, as a DataFrame or a 2-D array.
            y: The target, with one value for each row.
            **params: Not used.

        Returns:
            `X` and `y` in the containers that they came in, with the synthetic rows after the real ones.

        Raises:
            InputError: The shapes do not match, or an option is wrong.
        """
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

    def _frames(self, X: Any, y: Any) -> tuple[pd.DataFrame, pd.Series]:
        features = X if isinstance(X, pd.DataFrame) else pd.DataFrame(np.asarray(X)).infer_objects()
        labels = y.iloc[:, 0] if isinstance(y, pd.DataFrame) else y
        labels = labels if isinstance(labels, pd.Series) else pd.Series(np.ravel(y))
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
