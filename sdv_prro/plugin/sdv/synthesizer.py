"""The SDV synthesizer. It checks its input and wires the steps together; the work is done elsewhere."""

import datetime
import os
import warnings
from collections.abc import Iterable, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any, Self

import cloudpickle
import numpy as np
import pandas as pd
from sdv import version
from sdv._utils import _get_single_table_data
from sdv.cag._utils import _validate_constraints_single_table
from sdv.errors import NotFittedError, RefitWarning
from sdv.metadata import Metadata
from sdv.single_table.base import BaseSingleTableSynthesizer

from sdv_prro.atomic import atomic_path
from sdv_prro.errors import ConditionError, InputError
from sdv_prro.model.config import check_count, check_options
from sdv_prro.model.fitted import FittedTable, Stream
from sdv_prro.model.rewrites import harnessed
from sdv_prro.plugin.sdv.constraints import is_rule, link_dates, validate_constraints
from sdv_prro.plugin.sdv.fitting import add_to_fitted, assemble, check_transformers, default_transformers
from sdv_prro.sampling.requests import Request
from sdv_prro.table.schema import checked_table

Tables = dict[str, pd.DataFrame]
RULE_LOSS_WEIGHT = 50.0


class PRROSynthesizer(BaseSingleTableSynthesizer):
    """Synthetic rows that train good models and obey every rule. `docs/synthesizer.md` has the options."""

    def __init__(
        self,
        metadata: Metadata,
        enforce_min_max_values: bool = True,
        enforce_rounding: bool = True,
        locales: list[str] = ['en_US'],  # noqa: B006 (SDV's own default)
        *,
        target: Any = None,
        positive_class: Any = None,
        optimize_for: str = 'fidelity',
        class_shares: Mapping[Any, float] | None = None,
        label_temperature: float | None = None,
        majority_kept: float | None = None,
        backbone: str | os.PathLike[str] = 'compact',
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
        random_state: int | None = None,
        verbose: bool = True,
    ) -> None:
        if not isinstance(metadata, Metadata) or len(metadata.tables) != 1:
            raise InputError('PRROSynthesizer needs the Metadata of exactly one table.')
        super().__init__(metadata, enforce_min_max_values, enforce_rounding, locales)
        self.target = getattr(metadata, 'target', None) if target is None else target
        self.positive_class = positive_class
        self.optimize_for = optimize_for
        self.class_shares = class_shares
        self.label_temperature = label_temperature
        self.majority_kept = majority_kept
        self.backbone = backbone
        self.backbone_options = backbone_options
        self.pruning = pruning
        self.column_order = column_order
        self.label_model = label_model
        self.exclude_features = exclude_features
        self.protect_rare_values = protect_rare_values
        self.rule_loss_weight = rule_loss_weight
        self.enforce_rules = enforce_rules
        self.epochs = epochs
        self.max_fit_seconds = max_fit_seconds
        self.device = device
        self.random_state = random_state
        self.verbose = verbose
        check_options(self.get_parameters(), self._columns)
        self._constraints: list[Any] = []
        self._transformers: dict[str, Any] = {}
        self._table: Any = None
        self._seed = 0
        self._stream = Stream(np.random.default_rng(0))
        self.add_constraints(list(getattr(metadata, 'constraints', ())))

    @classmethod
    def from_great(cls, model_or_folder: Any, metadata: Metadata, data: Tables, **options: Any) -> Self:
        """Adopt a fitted `be_great.GReaT`, or its saved folder, without training it again.

        `data` gives the columns' values and types, and trains the label model if there is a target.
        """
        options.setdefault('backbone', 'be-great')
        synthesizer = cls(metadata, **options)
        synthesizer._fit_table(_get_single_table_data(data), None, model_or_folder)
        return synthesizer

    @property
    def _columns(self) -> dict[str, dict[str, Any]]:
        return self._original_metadata.tables[self._table_name].columns

    def add_constraints(self, constraints: list[Any]) -> None:
        """Add rules, or nothing if one of them is wrong. A fitted synthesizer enforces them at once."""
        if not isinstance(constraints, list | tuple):
            raise InputError(f'add_constraints takes a list of constraints, not {constraints!r}.')
        added = list(constraints)
        programmed = [constraint for constraint in added if not is_rule(constraint)]
        together = link_dates([*self._constraints, *added])
        validate_constraints(together, self._original_metadata)
        for constraint in _validate_constraints_single_table(programmed, synthesizer_fitted=False):
            harnessed(constraint).validate(metadata=self._original_metadata)
        if self._fitted:
            add_to_fitted(self._table, together, len(added), self._original_metadata, self.get_parameters())
        self._constraints = together

    def _get_all_constraints_list(self) -> list[Any]:
        return deepcopy(self._constraints)

    def validate_constraints(self, synthetic_data: pd.DataFrame | Tables) -> None:
        """Raise if a row breaks one of the fitted synthesizer's rules."""
        self._validate_fit_before_sample()
        is_frame = isinstance(synthetic_data, pd.DataFrame)
        self._table.check_rules(synthetic_data if is_frame else _get_single_table_data(synthetic_data))

    def validate(self, data: Tables) -> None:
        """Raise unless the table fits the metadata."""
        checked_table(self._only(data), self._original_metadata)

    def auto_assign_transformers(self, data: Tables) -> None:
        """Check the table. Every column has its tokenizer or generator from the start."""
        self.validate(data)

    def get_transformers(self, table_name: str | None = None) -> dict[str, Any]:
        """Each column's tokenizer or generator; None for serial numbers."""
        self._validate_table_name(table_name or self._table_name)
        return default_transformers(self._original_metadata, self.get_parameters()) | self._transformers

    def update_transformers(
        self, column_name_to_transformer: dict[str, Any], table_name: str | None = None
    ) -> None:
        """Replace some columns' tokenizers or generators. None restores the default."""
        self._validate_table_name(table_name or self._table_name)
        given = {str(name): transformer for name, transformer in column_name_to_transformer.items()}
        check_transformers(given, self._columns)
        self._validate_transformers(given)
        self._transformers = {
            name: new for name, new in (self._transformers | given).items() if new is not None
        }
        if self._fitted:
            warnings.warn(
                'Fit the synthesizer again for the new transformers to apply.', RefitWarning, stacklevel=2
            )

    def preprocess(self, data: Tables) -> Tables:
        """Check the table and return a copy. Tokenizing is part of `fit_processed_data`."""
        self.validate(data)
        return {self._table_name: data[self._table_name].copy()}

    def fit_processed_data(self, processed_data: Tables) -> None:
        """The same as `fit`."""
        self.fit(processed_data)

    def fit(self, data: Mapping[str, Any], sample_weight: Any = None) -> None:
        """Learn `{table_name: table}`: a DataFrame or, if it is too large, a Dask one or a Parquet path.

        `sample_weight` says how many real rows each row stands for. A fit that fails changes nothing.
        """
        source = data.get(self._table_name) if isinstance(data, dict) and len(data) == 1 else None
        if isinstance(source, str | os.PathLike) or hasattr(source, 'map_partitions'):
            from sdv_prro.scale.reduce import reduce_table

            if sample_weight is not None:
                raise InputError('sample_weight needs a pandas DataFrame.')
            source, sample_weight = reduce_table(
                source,
                self._original_metadata,
                self.target,
                self.positive_class,
                random_state=self.random_state,
            )
            data = {self._table_name: source}
        self._fit_table(self._only(data), sample_weight, None)

    def _fit_table(self, table: pd.DataFrame, weights: Any, great: Any) -> None:
        self._check_input_metadata_updated()
        options, rng = self.get_parameters(), np.random.default_rng(self.random_state)
        check_options(options, self._columns)
        seed = int(rng.integers(2**63))
        self._table = assemble(
            table,
            weights,
            self._original_metadata,
            self._constraints,
            self._transformers,
            options,
            great,
            rng,
        )
        self._fitted, self._fitted_sdv_version = True, version.community
        self._fitted_date = datetime.date.today().isoformat()
        self.reset_sampling(seed)

    def _only(self, data: Any) -> pd.DataFrame:
        table = _get_single_table_data(data)
        self._validate_table_name(next(iter(data)))
        return table

    def get_loss_values(self) -> pd.DataFrame:
        """The training and held-out loss at each look, in nats per column."""
        model = self._fitted_table().model
        return pd.DataFrame(model.losses if model else [], columns=['Epoch', 'Loss', 'Validation Loss'])

    def get_utility_settings(self) -> dict[str, Any]:
        """The `class_shares`, `label_temperature` and `majority_kept` in use, as options for another fit."""
        model = self._fitted_table().model
        return deepcopy(model.settings) if model else {}

    def _fitted_table(self) -> FittedTable:
        if not self._fitted:
            raise NotFittedError('Fit the synthesizer first.')
        return self._table

    def reset_sampling(self, random_state: int | None = None) -> None:
        """Start again from the first row, with a new seed if one is given."""
        if random_state is not None:
            check_count('random_state', random_state, 0)
            self._seed = int(random_state)
        self._stream = Stream(np.random.default_rng(self._seed))

    def sample(
        self,
        num_rows: int,
        main_table_name: str | None = None,
        max_tries_per_batch: int = 100,
        batch_size: int | None = None,
        output_folder_path: str | os.PathLike[str] | None = None,
        *,
        class_shares: Mapping[Any, float] | None = None,
    ) -> Tables:
        """Exactly `num_rows` rows and, with `class_shares`, exactly those shares of the target's classes."""
        self._validate_table_name(main_table_name or self._table_name)
        check_count('num_rows', num_rows, 0)
        path = self._output_path(output_folder_path)
        return self._deliver(
            self._table.sample(num_rows, class_shares, self._stream, max_tries_per_batch), path
        )

    def sample_from_conditions(
        self,
        conditions: list[Any],
        max_tries_per_batch: int = 100,
        batch_size: int | None = None,
        output_folder_path: str | os.PathLike[str] | None = None,
    ) -> Tables:
        """The rows of each condition, in the order of the conditions."""
        path = self._output_path(output_folder_path)
        return self._deliver(
            self._complete(Request.of_conditions(conditions, self._table_name), max_tries_per_batch), path
        )

    def sample_remaining_columns(
        self,
        known_columns: pd.DataFrame,
        max_tries_per_batch: int = 100,
        batch_size: int | None = None,
        output_folder_path: str | os.PathLike[str] | None = None,
    ) -> Tables:
        """The other columns of each row, in the given order and with the given index."""
        path = self._output_path(output_folder_path)
        known = known_columns if isinstance(known_columns, pd.DataFrame) else self._only(known_columns)
        rows = self._complete(Request.whole(known, refuses_numbers=False), max_tries_per_batch)
        return self._deliver(rows.set_axis(known.index), path)

    def _complete(self, request: Request, tries: int) -> pd.DataFrame:
        if keys := [name for name in request.cells if name in self._table.keys]:
            raise ConditionError(f'Column {keys[0]!r} is a key, so it cannot be a condition.')
        return self._table.complete(request, self._stream, tries)

    def impute(self, data: Tables) -> Tables:
        """Fill each missing cell with a draw given the rest of its row, unless a rule keeps it missing."""
        self._validate_fit_before_sample()
        return {self._table_name: self._table.impute(self._only(data), self._stream)}

    def log_prob(self, data: Tables) -> dict[str, pd.Series]:
        """The log probability of each row's categories and bins; minus infinity for an impossible row."""
        self._validate_fit_before_sample()
        return {self._table_name: self._table.log_prob(self._only(data))}

    def sample_shard(
        self, first_row: int, num_rows: int, seed: Any, class_shares: Mapping[Any, float] | None = None
    ) -> pd.DataFrame:
        """Rows that depend on the arguments alone. Shards that do not overlap have no key in common."""
        self._validate_fit_before_sample()
        return self._table.sample(
            num_rows, class_shares, Stream(np.random.default_rng(seed), first_row, True)
        )

    def sample_to_parquet(self, num_rows: int, folder: str | os.PathLike[str], **options: Any) -> list[Path]:
        """Write any number of rows in bounded memory. `docs/scale.md` has the options."""
        from sdv_prro.scale.shards import sample_to_parquet

        self._validate_fit_before_sample()
        return sample_to_parquet(self, num_rows, folder, **options)

    def _output_path(self, folder: str | os.PathLike[str] | None) -> Path | None:
        """Where rows will be written. Whatever would make sampling pointless raises now."""
        self._validate_fit_before_sample()
        path = Path(folder, f'{self._table_name}.csv') if folder and folder != 'disable' else None
        if path and path.exists():
            raise InputError(f"'{path}' already exists.")
        return path

    def _deliver(self, table: pd.DataFrame, path: Path | None) -> Tables:
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_path(path) as scratch:
                table.to_csv(scratch, index=False)
        return {self._table_name: table}

    def save(self, filepath: str | os.PathLike[str]) -> None:
        """Write the file whole or not at all. `sdv.utils.load_synthesizer` reads it."""
        self._validate_fit_before_save()
        with atomic_path(filepath) as scratch, scratch.open('wb') as file:
            cloudpickle.dump(self, file)

    def __reduce__(self) -> tuple[Any, ...]:
        from sdv_prro import storage

        return storage.load, (storage.state_of(self),)
