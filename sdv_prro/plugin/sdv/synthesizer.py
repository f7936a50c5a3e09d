"""The SDV synthesizer. It checks its input and wires the steps together; `model/fit.py` has the fit."""

import datetime
import os
import warnings
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any, Self

import cloudpickle
import numpy as np
import pandas as pd
from sdv import version
from sdv._utils import _get_single_table_data, _get_transformer_init_kwargs
from sdv.cag._utils import _validate_constraints_single_table
from sdv.errors import NotFittedError, RefitWarning
from sdv.metadata import Metadata
from sdv.single_table.base import BaseSingleTableSynthesizer

from sdv_prro import storage
from sdv_prro.backbones.choice import check_backbone, pick_device
from sdv_prro.checks import whole_number
from sdv_prro.errors import ConditionError, InputError
from sdv_prro.locations import Location
from sdv_prro.model.config import Config, check_config, options_of, with_option_docs
from sdv_prro.model.fit import fit_table
from sdv_prro.model.fitted import Batching, FittedTable, Stream
from sdv_prro.model.saving import load_table, table_state
from sdv_prro.plugin.rdt.pruner import SignalPruner
from sdv_prro.plugin.sdv import transformers
from sdv_prro.plugin.sdv.conditions import request_of
from sdv_prro.plugin.sdv.constraints import (
    RuleNotMetError,
    constraint_from_dict,
    is_rule,
    link_dates,
    validate_constraints,
)
from sdv_prro.plugin.sdv.other_options import ONLY_COPULAS, explains_other_options
from sdv_prro.plugin.sdv.preparation import prepare
from sdv_prro.plugin.sdv.rewrites import harnessed
from sdv_prro.plugin.sdv.rules import add_to_fitted, unenforced
from sdv_prro.plugin.sdv.validation import checked_table, with_date_formats, without_real_values
from sdv_prro.sampling.requests import Request
from sdv_prro.table.date_formats import with_full_years
from sdv_prro.table.spec import check_target_column, key_names
from sdv_prro.torch_settings import standard_settings

_OWN_OPTIONS = ('enforce_min_max_values', 'enforce_rounding', 'locales', 'target')
_SDV_ATTRIBUTES = ('_creation_date', '_fitted', '_fitted_date', '_fitted_sdv_version', '_synthesizer_id')


@explains_other_options
@dataclass(eq=False, repr=False)
class PRROSynthesizer(Config, BaseSingleTableSynthesizer):
    """Synthetic rows that train good models and obey every rule.

    Like SDV's own synthesizers, it takes and returns `{table_name: DataFrame}`.

    Args:
        metadata: SDV metadata of one table. A `PRROMetadata` brings its target, rules and public columns.
        enforce_min_max_values: Keep numbers and dates inside their real range. Otherwise a few run past it.
        enforce_rounding: Give numbers as many decimals as the real ones have.
        locales: The languages of made-up names and addresses.
        target: The column that models predict: two classes, several, or a number.
        {options}

    Raises:
        InputError: An option is wrong, or needs a target.

    Example:
        >>> import pandas as pd
        >>> from sdv_prro import IfThen, PRROMetadata, PRROSynthesizer
        >>> table = pd.DataFrame({'plan': ['basic', 'pro'] * 50, 'seats': range(100)})
        >>> metadata = PRROMetadata.detect_from_dataframes({'accounts': table}, infer_keys=None)
        >>> metadata.update_column('seats', sdtype='numerical')
        >>> synthesizer = PRROSynthesizer(metadata, target='plan', random_state=0, verbose=False)
        >>> synthesizer.fit({'accounts': table})
        >>> synthesizer.add_constraints([IfThen({'plan': 'pro'}, {'seats': {'>=': 10}})])
        >>> rows = synthesizer.sample(200, class_shares={'pro': 0.75})['accounts']
        >>> pro = rows[rows['plan'] == 'pro']
        >>> len(pro), bool(pro['seats'].min() >= 10)
        (150, True)
    """

    __doc__ = with_option_docs(__doc__)

    metadata: Metadata
    enforce_min_max_values: bool = True
    enforce_rounding: bool = True
    locales: list[str] = field(default_factory=lambda: ['en_US'])
    _: KW_ONLY
    target: Any = None

    def __post_init__(self) -> None:
        metadata = self.metadata
        if not isinstance(metadata, Metadata) or len(metadata.tables) != 1:
            raise InputError('PRROSynthesizer needs the Metadata of exactly one table.')
        BaseSingleTableSynthesizer.__init__(
            self, metadata, self.enforce_min_max_values, self.enforce_rounding, self.locales
        )
        if self.target is None:
            self.target = getattr(metadata, 'target', None)
        for name in ('exclude_features', 'public_columns'):
            if isinstance(getattr(self, name), Iterator):
                setattr(self, name, tuple(getattr(self, name)))
        self._check_options()
        if public := getattr(metadata, 'public', ()):
            self.public_columns = tuple(dict.fromkeys([*public, *self.public_columns]))
        self._constraints: list[Any] = []
        self._transformers: dict[str, Any] = {}
        self._table: Any = None
        self.reset_sampling(0)
        self.add_constraints(list(getattr(metadata, 'constraints', ())))

    @classmethod
    def from_great(
        cls, model_or_folder: Any, metadata: Metadata, data: dict[str, pd.DataFrame], **options: Any
    ) -> Self:
        """Adopt a be-great model without training it again.

        Args:
            model_or_folder: A fitted `be_great.GReaT`, or the folder that it was saved to.
            metadata: The metadata of its table.
            data: The real table. It gives each column's values and type, and trains the label model.
            **options: The synthesizer's keywords.

        Returns:
            A fitted synthesizer.

        Raises:
            InputError: The model was not fitted on these columns.
        """
        options.setdefault('backbone', 'be-great')
        synthesizer = cls(metadata, **options)
        synthesizer._fit_table(_get_single_table_data(data), None, model_or_folder)
        return synthesizer

    @property
    def _columns(self) -> dict[str, dict[str, Any]]:
        return self._original_metadata.tables[self._table_name].columns

    @property
    def _target_name(self) -> str | None:
        return None if self.target is None else str(self.target)

    @property
    def _metadata_to_fit(self) -> Metadata:
        """The metadata, in which a transformer's `datetime_format` replaces its column's."""
        formats = {name: getattr(x, 'datetime_format', None) for name, x in self._transformers.items()}
        return with_date_formats(self._original_metadata, {name: x for name, x in formats.items() if x})

    def _check_options(self) -> None:
        if self.target is not None:
            check_target_column(self.target, self._columns)
        check_config(self, self._target_name, self._columns)
        check_backbone(self.backbone, self.backbone_options)
        pick_device(self.device)

    def add_constraints(self, constraints: list[Any]) -> None:
        """Add rules: all of them or, if one is wrong, none. A fitted synthesizer enforces them at once.

        Args:
            constraints: Ours, such as `IfThen`, SDV's built-in ones, or programmable ones.

        Raises:
            RuleError: A rule does not fit the columns, or contradicts the others.
        """
        if not isinstance(constraints, list | tuple):
            raise InputError(f'add_constraints takes a list of constraints, not {constraints!r}.')
        programmed = [constraint for constraint in constraints if not is_rule(constraint)]
        together = link_dates([*self._constraints, *constraints])
        validate_constraints(together, self._original_metadata)
        for constraint in _validate_constraints_single_table(programmed, synthesizer_fitted=False):
            harnessed(constraint).validate(metadata=self._original_metadata)
        if self._fitted and constraints:
            added = together[len(self._constraints) :]
            add_to_fitted(self._table, added, self._metadata_to_fit, self.enforce_rules)
        self._constraints = together

    def _get_all_constraints_list(self) -> list[Any]:
        return deepcopy(self._constraints)

    def validate_constraints(self, synthetic_data: pd.DataFrame | dict[str, pd.DataFrame]) -> None:
        """Check rows against the fitted synthesizer's constraints, whether or not it enforces them.

        Args:
            synthetic_data: The table, alone or in a dict by name.

        Raises:
            RuleError: A row breaks a rule. It is SDV's `ConstraintNotMetError` too.
        """
        self._validate_fit_before_sample()
        is_frame = isinstance(synthetic_data, pd.DataFrame)
        table = synthetic_data if is_frame else _get_single_table_data(synthetic_data)
        if message := self._table.first_broken_rule(table):
            raise RuleNotMetError(message)

    def validate(self, data: dict[str, pd.DataFrame]) -> None:
        """Check a table against the metadata.

        Args:
            data: The table by its name.

        Raises:
            InvalidDataError: SDV's error, for a column, key or range that the metadata does not describe.
            InputError: The table is empty, or a cell cannot be modelled.
        """
        checked_table(self._only(data), self._metadata_to_fit)

    def auto_assign_transformers(self, data: dict[str, pd.DataFrame]) -> None:
        """The same as `validate`, since every column has its tokenizer or generator from the start.

        Args:
            data: The table by its name.
        """
        self.validate(data)

    def get_transformers(self, table_name: str | None = None) -> dict[str, Any]:
        """What turns each column into tokens, or makes it up.

        Args:
            table_name: The metadata's one table, if given.

        Returns:
            Each column's tokenizer or generator; None for serial numbers.
        """
        self._validate_table_name(table_name or self._table_name)
        keys = key_names(self._original_metadata.tables[self._table_name].to_dict())
        defaults = {
            name: transformers.default_transformer(
                entry, name in keys, self.protect_rare_values, self.locales
            )
            for name, entry in self._columns.items()
        }
        return defaults | self._transformers

    def update_transformers(
        self, column_name_to_transformer: dict[str, Any], table_name: str | None = None
    ) -> None:
        """Replace some columns' tokenizers or generators, for the next fit.

        Args:
            column_name_to_transformer: An unfitted RDT transformer for each, or None for the default.
            table_name: The metadata's one table, if given.

        Raises:
            InputError: A transformer does not suit its column.
        """
        self._validate_table_name(table_name or self._table_name)
        given = {str(name): transformer for name, transformer in column_name_to_transformer.items()}
        for name, transformer in given.items():
            transformers.check_transformer(name, transformer, self._columns)
        self._validate_transformers(given)
        self._transformers = {name: x for name, x in (self._transformers | given).items() if x is not None}
        if self._fitted:
            message = 'Fit the synthesizer again for the new transformers to apply.'
            warnings.warn(message, RefitWarning, stacklevel=2)

    def preprocess(self, data: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
        """Check the table. Tokenizing is part of `fit_processed_data`.

        Args:
            data: The table by its name.

        Returns:
            A copy of it.
        """
        self.validate(data)
        return {self._table_name: data[self._table_name].copy()}

    def fit_processed_data(self, processed_data: dict[str, pd.DataFrame]) -> None:
        """The same as `fit`.

        Args:
            processed_data: What `preprocess` returned.
        """
        self.fit(processed_data)

    def fit(self, data: Mapping[str, Any], sample_weight: Any = None) -> None:
        """Learn a table. A fit that fails changes nothing.

        Args:
            data: By its name, a DataFrame or, if that is too large, a Dask one or Parquet's path or URL.
            sample_weight: For each row of a DataFrame, how many real rows it stands for.

        Raises:
            InputError: The table or the target cannot be learned as it is.
            RuleError: No row can obey all the rules.
            LimitError: The table has too many columns or categories.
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

    @standard_settings()
    def _fit_table(self, rows: pd.DataFrame, weights: Any, great: Any) -> None:
        self._check_input_metadata_updated()
        self._check_options()
        rng = np.random.default_rng(self.random_state)
        sampling_seed = int(rng.integers(2**63))
        table = prepare(
            rows,
            weights,
            self._metadata_to_fit,
            self._target_name,
            self._constraints,
            self._transformers,
            self,
            self.enforce_min_max_values,
            self.enforce_rounding,
            self.locales,
        )
        fitted = fit_table(table, self, rng, great)
        if not self.enforce_rules:
            fitted.unenforced = unenforced(fitted, self._constraints, rows, self._metadata_to_fit)
        self._table = fitted
        self._fitted, self._fitted_sdv_version = True, version.community
        self._fitted_date = datetime.date.today().isoformat()
        self.reset_sampling(sampling_seed)

    def _only(self, data: Any) -> pd.DataFrame:
        table = _get_single_table_data(data)
        self._validate_table_name(next(iter(data)))
        return table

    def get_loss_values(self) -> pd.DataFrame:
        """How training went.

        Returns:
            `Epoch`, `Loss` and `Validation Loss` at each evaluation, in nats per column.

        Raises:
            NotFittedError: There has been no fit.
        """
        model = self._fitted_table().model
        return pd.DataFrame(model.losses if model else [], columns=['Epoch', 'Loss', 'Validation Loss'])

    def get_learned_distributions(self) -> None:
        """Only a copula has these.

        Raises:
            InputError: Always.
        """
        raise InputError(f'get_learned_distributions {ONLY_COPULAS}')

    def get_utility_settings(self) -> dict[str, Any]:
        """The target's settings, whether they were given, chosen by utility mode or left as they really are.

        Returns:
            `class_shares`, `label_temperature` and `majority_kept`, as options for another fit. Without a
            target, nothing.

        Raises:
            NotFittedError: There has been no fit.
        """
        target, names = self._fitted_table().target, ('class_shares', 'label_temperature', 'majority_kept')
        return {name: deepcopy(getattr(target, name)) for name in names} if target else {}

    def _fitted_table(self) -> FittedTable:
        if not self._fitted:
            raise NotFittedError('Fit the synthesizer first.')
        return self._table

    def reset_sampling(self, random_state: int | None = None) -> None:
        """Start again from the first row.

        Args:
            random_state: A new seed. Without one, the same rows come again.
        """
        if random_state is not None:
            whole_number(0).check('random_state', random_state)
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
    ) -> dict[str, pd.DataFrame]:
        """Write new rows.

        Args:
            num_rows: How many.
            main_table_name: The metadata's one table, if given.
            max_tries_per_batch: Bounds the search for rows that a programmable constraint accepts.
            batch_size: The most rows that the model writes at once. Fewer need less memory.
            output_folder_path: A folder or URL to write the rows to as well, as a new CSV file.
            class_shares: Exact shares for some of the target's classes. The others split the rest.

        Returns:
            Exactly `num_rows` rows, by the table's name.

        Raises:
            RuleError: Too few rows obey the rules.
            InputError: An argument is wrong, or the file exists.
        """
        self._validate_table_name(main_table_name or self._table_name)
        whole_number(0).check('num_rows', num_rows)
        batching, folder = _batching(batch_size, max_tries_per_batch), self._output_folder(output_folder_path)
        return self._deliver(self._table.sample(num_rows, class_shares, self._stream, batching), folder)

    def sample_from_conditions(
        self,
        conditions: list[Any],
        max_tries_per_batch: int = 100,
        batch_size: int | None = None,
        output_folder_path: str | os.PathLike[str] | None = None,
    ) -> dict[str, pd.DataFrame]:
        """Write rows in which some cells are given.

        Args:
            conditions: SDV's `Condition` or `DataFrameCondition` objects, on any columns but keys.
            max_tries_per_batch: As for `sample`.
            batch_size: As for `sample`.
            output_folder_path: As for `sample`.

        Returns:
            The rows of each condition in turn, by the table's name.

        Raises:
            ConditionError: A value is unlike any real one, or contradicts the rules.
        """
        batching, folder = _batching(batch_size, max_tries_per_batch), self._output_folder(output_folder_path)
        return self._deliver(self._complete(request_of(conditions, self._table_name), batching), folder)

    def sample_remaining_columns(
        self,
        known_columns: pd.DataFrame,
        max_tries_per_batch: int = 100,
        batch_size: int | None = None,
        output_folder_path: str | os.PathLike[str] | None = None,
    ) -> dict[str, pd.DataFrame]:
        """Write the other columns of some partial rows.

        Args:
            known_columns: The given cells. A missing one stays missing.
            max_tries_per_batch: As for `sample`.
            batch_size: As for `sample`.
            output_folder_path: As for `sample`.

        Returns:
            Whole rows in the given order and with the given index, by the table's name.

        Raises:
            ConditionError: A category is unknown, or a row contradicts the rules.
        """
        batching, folder = _batching(batch_size, max_tries_per_batch), self._output_folder(output_folder_path)
        known = known_columns if isinstance(known_columns, pd.DataFrame) else self._only(known_columns)
        rows = self._complete(Request.whole(known, refuses_numbers=False), batching)
        return self._deliver(rows.set_axis(known.index), folder)

    def _complete(self, request: Request, batching: Batching) -> pd.DataFrame:
        if keys := [name for name in request.cells if name in self._table.keys]:
            raise ConditionError(f'Column {keys[0]!r} is a key, so it cannot be a condition.')
        return self._table.complete(request, self._stream, batching)

    def impute(self, data: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
        """Fill each missing cell with a draw given the rest of its row, unless a rule keeps it missing.

        Args:
            data: The table by its name. Columns that it lacks are added.

        Returns:
            The filled table by its name, with the other cells untouched.

        Raises:
            ConditionError: A row contradicts the rules.
        """
        self._validate_fit_before_sample()
        return {self._table_name: self._table.impute(self._only(data), self._stream)}

    def log_prob(self, data: dict[str, pd.DataFrame]) -> dict[str, pd.Series]:
        """Score rows by how likely the model makes them.

        Args:
            data: The table by its name, with every learned column.

        Returns:
            By the table's name, the log probability of each row's categories and bins. It is minus
            infinity for a row that the model never writes.

        Raises:
            InputError: A learned column is absent, or your own code rewrites one.
        """
        self._validate_fit_before_sample()
        return {self._table_name: self._table.log_prob(self._only(data))}

    def sample_shard(
        self, first_row: int, num_rows: int, seed: Any, class_shares: Mapping[Any, float] | None = None
    ) -> pd.DataFrame:
        """Write rows that depend on the arguments alone, so that any process can write any part of a table.

        Args:
            first_row: The position of the first row. Shards that do not overlap have no key in common.
            num_rows: How many rows.
            seed: Seeds this shard.
            class_shares: As for `sample`.

        Returns:
            The rows.
        """
        self._validate_fit_before_sample()
        return self._table.sample(
            num_rows, class_shares, Stream(np.random.default_rng(seed), first_row, True)
        )

    def sample_to_parquet(
        self, num_rows: int, folder: str | os.PathLike[str], **options: Any
    ) -> list[Path | str]:
        """Write any number of rows in bounded memory. The same call again writes only what is missing.

        Args:
            num_rows: The rows in all shards together.
            folder: A path or an fsspec URL: new, empty, or left by an earlier call.
            **options: `shard_rows`, 250,000 by default; `random_state`, by default the earlier call's or 0;
                `class_shares`, which hold in each shard; `storage_options` for a URL; and `client`, a
                `distributed.Client` whose workers see `folder` under the same path.

        Returns:
            The paths or URLs of `part-00000.parquet` and so on.

        Raises:
            InputError: The folder holds other data, or was begun with another model or other settings.
            LimitError: There would be more than 100,000 shards.
        """
        from sdv_prro.scale.shards import sample_to_parquet

        self._validate_fit_before_sample()
        return sample_to_parquet(self, num_rows, folder, **options)

    def _output_folder(self, name: str | os.PathLike[str] | None) -> Location | None:
        """Where rows will be written. Whatever would make sampling pointless raises now."""
        self._validate_fit_before_sample()
        folder = Location.of(name) if name and name != 'disable' else None
        if folder and (file := folder / f'{self._table_name}.csv').exists():
            raise InputError(f"'{file}' already exists.")
        return folder

    def _deliver(self, table: pd.DataFrame, folder: Location | None) -> dict[str, pd.DataFrame]:
        if folder:
            folder.make_folder()
            with (folder / f'{self._table_name}.csv').writing() as scratch:
                with_full_years(table).to_csv(scratch, index=False)
        return {self._table_name: table}

    def save(self, filepath: str | os.PathLike[str]) -> None:
        """Write the synthesizer, whole or not at all, for `sdv.utils.load_synthesizer` to read.

        Args:
            filepath: The file. It holds no real row, but says more about them than a sample does.
        """
        self._validate_fit_before_save()
        with Location.of(filepath).writing() as scratch, scratch.open('wb') as file:
            cloudpickle.dump(self, file)

    def __reduce__(self) -> tuple[Any, ...]:
        options = options_of(self) | {name: getattr(self, name) for name in _OWN_OPTIONS}
        options |= {
            'backbone': os.fspath(self.backbone),
            'device': str(self.device),
            'exclude_features': tuple(self.exclude_features),
            'public_columns': tuple(self.public_columns),
        }
        if isinstance(self.pruning, SignalPruner):
            options['pruning'] = _get_transformer_init_kwargs(self.pruning)
        if not isinstance(self.label_model, str | None):
            from sklearn.base import clone

            options['label_model'] = clone(self.label_model)
        state = {
            'class': PRROSynthesizer.__name__,
            'subclass': None if type(self) is PRROSynthesizer else type(self),
            'metadata': without_real_values(self._original_metadata),
            'options': options,
            'constraints': [x.to_dict() if is_rule(x) else x for x in self._constraints],
            'transformers': {
                name: transformers.transformer_state(x) for name, x in self._transformers.items()
            },
            'sdv': {name: getattr(self, name) for name in _SDV_ATTRIBUTES},
            'table': self._table and table_state(self._table),
            'seed': self._seed,
            'stream': (self._stream.rng.bit_generator.state, self._stream.first_row),
        }
        return storage.load, (storage.sealed(state),), state['subclass'] and self._added_attributes()

    def _added_attributes(self) -> dict[str, Any]:
        """Those of a user's subclass, which pickle saves and restores in its usual way."""
        ours = vars(PRROSynthesizer(self._original_metadata))
        return {name: value for name, value in vars(self).items() if name not in ours}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        """The inverse of `__reduce__`. A model from a GPU comes back on the CPU where there is none."""
        options = dict(state['options'])
        if isinstance(options['pruning'], dict):
            options['pruning'] = SignalPruner(**options['pruning'])
        if options['device'] != 'cpu':
            options['device'] = 'auto'
        metadata = Metadata.load_from_dict(state['metadata'])
        metadata._reset_updated_flag()
        loaded = cls(metadata, **options)
        loaded._constraints = [
            constraint_from_dict(x) if isinstance(x, dict) else x for x in state['constraints']
        ]
        loaded._transformers = {
            name: transformers.load_transformer(x) for name, x in state['transformers'].items()
        }
        loaded.__dict__.update(state['sdv'])
        loaded._table = state['table'] and load_table(state['table'], loaded.device)
        loaded.reset_sampling(state['seed'])
        loaded._stream.rng.bit_generator.state, loaded._stream.first_row = state['stream']
        if state['subclass']:
            # As pickle does, this passes over the subclass's own constructor.
            loaded.__class__ = state['subclass']
        return loaded


def _batching(batch_size: int | None, max_tries_per_batch: int) -> Batching:
    whole_number(1).or_none().check('batch_size', batch_size)
    whole_number(1).check('max_tries_per_batch', max_tries_per_batch)
    return Batching(batch_size, max_tries_per_batch)
