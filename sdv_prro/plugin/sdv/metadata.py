"""SDV metadata that also holds the target and the rules."""

import json
import os
from collections.abc import Iterable
from copy import deepcopy
from pathlib import Path
from typing import Any, Self

import pandas as pd
from sdv.metadata import Metadata

from sdv_prro.atomic import atomic_path
from sdv_prro.errors import InputError, RuleError, nearest
from sdv_prro.plugin.sdv.constraints import constraint_from_dict, validate_constraints
from sdv_prro.table.detection import detect_table
from sdv_prro.table.spec import MODELLED_SDTYPES, check_target_column

_OWN_KEYS = ('target', 'public', 'constraints')
_ALL_KEYS = ('tables', 'relationships', 'METADATA_SPEC_VERSION', *_OWN_KEYS)


class _MetadataDict(dict[str, Any]):
    """A dict whose `keys()` leaves out our own entries.

    SDV's synthesizers and constraints call `Metadata.load_from_dict(metadata.to_dict())`, which
    refuses whatever it does not know in `keys()`. Indexing, iteration and JSON see everything.
    """

    def keys(self) -> Any:
        return {key: None for key in self if key not in _OWN_KEYS}.keys()


class PRROMetadata(Metadata):
    """SDV metadata that also holds the target, the public columns and the rules, in one JSON file.

    Attributes:
        target: The column that downstream models predict, or None. Change it with `set_target`.
        public: The columns that hold no secret. Change them with `set_public`.
        constraints: The rules. Add to them with `add_constraints`.

    Example:
        >>> import pandas as pd
        >>> from sdv_prro import IfThen, PRROMetadata
        >>> data = {'loans': pd.DataFrame({'age': range(20, 60), 'repaid': ['yes', 'no'] * 20})}
        >>> metadata = PRROMetadata.detect_from_dataframes(data, infer_keys=None, target='repaid')
        >>> metadata.add_constraints([IfThen(when={}, then={'age': {'>=': 18}})])
        >>> metadata.save_to_json('loans.json')
        >>> loaded = PRROMetadata.load_from_json('loans.json')
        >>> loaded.target, str(loaded.constraints[0])
        ('repaid', 'age >= 18')
    """

    public: tuple[str, ...] = ()

    def __init__(self) -> None:
        super().__init__()
        self.target: str | None = None
        self.constraints: list[Any] = []

    @classmethod
    def detect_from_dataframes(
        cls,
        data: dict[str, pd.DataFrame],
        infer_sdtypes: bool = True,
        infer_keys: str | None = 'primary_and_foreign',
        foreign_key_inference_algorithm: str = 'column_name_match',
        verbose: bool = False,
        *,
        target: str | int | None = None,
        public_columns: Iterable[Any] = (),
    ) -> Self:
        """Detect column types and keys. No value or range of the data is recorded.

        Args:
            data: DataFrames by table name.
            infer_sdtypes: If False, every column but the primary key gets the sdtype 'unknown'.
            infer_keys: 'primary_and_foreign', 'primary_only', or None to detect no keys.
            foreign_key_inference_algorithm: How SDV finds the foreign keys.
            verbose: Print what was detected.
            target: The column to predict. It is never taken for a key or PII, and if it holds a few
                whole numbers, they are its classes.
            public_columns: Columns that hold no secret. They are never taken for keys or PII either.

        Returns:
            The metadata, without constraints.

        Raises:
            InputError: `data` is not a dict of DataFrames, or a table cannot be described.
        """
        if not isinstance(data, dict) or not all(isinstance(table, pd.DataFrame) for table in data.values()):
            raise InputError("Pass a dict of DataFrames by name, such as {'customers': table}.")
        # SDV sees only the headers: it checks the options and the names, and we detect the types.
        headers = {name: pd.DataFrame(columns=table.columns.unique()) for name, table in data.items()}
        undetected = Metadata.detect_from_dataframes(
            headers, False, infer_keys, foreign_key_inference_algorithm
        )
        target = None if target is None else str(target)
        tables, public = {}, _names(public_columns)
        holders = [name for name, table in data.items() if target in set(map(str, table))]
        for name, table in data.items():
            own_target = target if name in holders or not holders else None
            tables[name] = detect_table(table, name, own_target, infer_keys is not None, public)
            if not infer_sdtypes:
                columns, key = tables[name]['columns'], tables[name].get('primary_key')
                columns |= {column: {'sdtype': 'unknown', 'pii': True} for column in columns if column != key}
        metadata = cls.load_from_dict(undetected.to_dict() | {'tables': tables, 'relationships': []})
        metadata.target = target
        metadata.set_public(public)
        if infer_keys == 'primary_and_foreign':
            metadata._detect_relationships(data, foreign_key_inference_algorithm, verbose)
        if verbose:
            for name, table in data.items():
                detected = metadata.tables[name]
                detected._print_detection(
                    name, table.rename(columns=str), True, 'primary_only', detected.primary_key, False, False
                )
        return metadata

    @classmethod
    def load_from_dict(cls, metadata_dict: dict[str, Any], single_table_name: str | None = None) -> Self:
        """Read SDV's dict, with or without `target`, `public` and `constraints`, and check them together.

        Args:
            metadata_dict: What `to_dict` gives, here or on any SDV metadata.
            single_table_name: A name for the table, if the input is in SDV's single-table form.

        Returns:
            The metadata.

        Raises:
            InputError: The dict has the wrong shape, or the target is no column that models can predict.
            RuleError: A constraint is malformed, or does not fit the columns.
        """
        _check_shape(metadata_dict)
        sdv_part = {key: value for key, value in metadata_dict.items() if key not in _OWN_KEYS}
        metadata = super().load_from_dict(sdv_part, single_table_name)
        target, constraints = metadata_dict.get('target'), metadata_dict.get('constraints') or []
        if not isinstance(constraints, list):
            raise RuleError('"constraints" must be a list of {"class_name": ..., "parameters": ...}.')
        if target is not None:
            metadata.set_target(target)
        metadata.set_public(metadata_dict.get('public') or ())
        metadata.add_constraints(constraints)
        return metadata

    @classmethod
    def load_from_json(cls, filepath: str | os.PathLike[str], single_table_name: str | None = None) -> Self:
        """Read a file that `save_to_json` wrote, or any SDV metadata file.

        Args:
            filepath: The JSON file.
            single_table_name: A name for the table, if the input is in SDV's single-table form.

        Returns:
            The metadata.

        Raises:
            InputError: The file is not JSON, or its columns or target are wrong.
            RuleError: A constraint is malformed, or does not fit the columns.
            OSError: The file cannot be read.
        """
        try:
            content = json.loads(Path(filepath).read_bytes())
        except ValueError as error:
            raise InputError(f"'{filepath}' is not valid JSON: {error}") from error
        return cls.load_from_dict(content, single_table_name)

    def set_target(self, column_name: str | int | None) -> None:
        """Name the column that downstream models predict.

        Args:
            column_name: The column, or None for no target.

        Raises:
            InputError: There is no such column, or its sdtype cannot be a target.
        """
        target = None if column_name is None else str(column_name)
        self._validate_target(target)
        self.target = target

    def set_public(self, column_names: Iterable[Any]) -> None:
        """Name the columns that hold no secret. They are learned as they are, however rare a value.

        Args:
            column_names: All such columns.

        Raises:
            InputError: One of them is not a column.
        """
        names = _names(column_names)
        self._validate_public(names)
        self.public = names

    def update_column(self, column_name: str, table_name: str | None = None, **kwargs: Any) -> None:
        """Change a column's entry, as in SDV. A key that gets an sdtype which is learned stops being a key.

        Args:
            column_name: The column.
            table_name: Its table, if there are several.
            **kwargs: The `sdtype`, and what else SDV takes for it.

        Raises:
            InvalidMetadataError: There is no such column, or SDV refuses the entry.
        """
        super().update_column(column_name, table_name, **kwargs)
        table = self.tables[table_name] if table_name else next(iter(self.tables.values()))
        for key in ('primary_key', 'sequence_key'):
            if getattr(table, key) == column_name and kwargs.get('sdtype') in MODELLED_SDTYPES:
                setattr(table, key, None)

    def add_constraints(self, constraints: Iterable[Any]) -> None:
        """Add rules. Nothing is added unless all of them are valid.

        Args:
            constraints: Constraint objects, this package's or SDV's, or their dicts.

        Raises:
            RuleError: A constraint is malformed, or does not fit the columns or the other constraints.
        """
        added = [constraint_from_dict(item) if isinstance(item, dict) else item for item in constraints]
        if added:
            validate_constraints([*self.constraints, *added], self.to_sdv())
        self.constraints = [*self.constraints, *added]

    def validate(self) -> None:
        """Check the columns, the target and the constraints together.

        Raises:
            InvalidMetadataError: SDV finds a fault in the columns or keys.
            InputError: The target is no column that models can predict.
            RuleError: A constraint does not fit the columns or the other constraints.
        """
        super().validate()
        self._validate_target(self.target)
        self._validate_public(self.public)
        if self.constraints:
            validate_constraints(self.constraints, self.to_sdv())

    def _validate_target(self, target: str | None) -> None:
        if target is not None:
            columns = {name: spec for table in self.tables.values() for name, spec in table.columns.items()}
            check_target_column(target, columns)

    def _validate_public(self, names: Iterable[str]) -> None:
        columns = [name for table in self.tables.values() for name in table.columns]
        for name in names:
            if name not in columns:
                raise InputError(f'The public column {name!r} is not a column.{nearest(name, columns)}')

    def to_sdv(self) -> Metadata:
        """Convert to SDV's own class.

        Returns:
            New metadata with the columns and keys, without the target and the constraints.
        """
        return Metadata.load_from_dict(super().to_dict())

    def to_dict(self) -> dict[str, Any]:
        """Describe the metadata in plain JSON values.

        Returns:
            SDV's dict, with 'target', 'public' and 'constraints' where there are any.
        """
        own = {
            'target': self.target,
            'public': list(self.public),
            'constraints': [deepcopy(rule.to_dict()) for rule in self.constraints],
        }
        present = {key: value for key, value in own.items() if value}
        return _MetadataDict(super().to_dict() | present) if present else super().to_dict()

    def save_to_json(self, filepath: str | os.PathLike[str], mode: str = 'write') -> None:
        """Write the columns, the target and the constraints. A failure leaves no partial file.

        Args:
            filepath: The JSON file.
            mode: 'write' refuses an existing file, and 'overwrite' replaces it.

        Raises:
            InputError: The mode is unknown, or it is 'write' and the file exists.
        """
        if mode not in ('write', 'overwrite'):
            raise InputError(f"The mode must be 'write' or 'overwrite', not {mode!r}.")
        if mode == 'write' and Path(filepath).exists():
            raise InputError(f"'{filepath}' already exists. Pass mode='overwrite' to replace it.")
        with atomic_path(filepath) as scratch:
            scratch.write_text(json.dumps(self.to_dict(), indent=2, ensure_ascii=False) + '\n', 'utf-8')
        self._reset_updated_flag()

    def copy(self) -> Self:
        """Copy the metadata.

        Returns:
            An independent copy that keeps the target and the constraints.
        """
        return deepcopy(self)


def _names(columns: Any) -> tuple[str, ...]:
    if not pd.api.types.is_list_like(columns):
        raise InputError(f'The public columns must be a list of names, not {columns!r}.')
    return tuple(dict.fromkeys(map(str, columns)))


def _check_shape(content: Any) -> None:
    """Explain mistakes in a hand-edited file, on which SDV would fail obscurely or much later."""
    if not isinstance(content, dict) or not isinstance(content.get('tables', {}), dict):
        raise InputError('Metadata must be a JSON object whose "tables" entry maps names to tables.')
    for key in content:
        if 'tables' in content and key not in _ALL_KEYS:
            raise InputError(f'The metadata has an unknown entry {key!r}.{nearest(key, _ALL_KEYS)}')
    for table in content.get('tables', {'': content}).values():
        if not isinstance(table, dict) or not isinstance(table.get('columns', {}), dict):
            raise InputError('Each table of the metadata needs a "columns" entry that maps names to columns.')
        for name, column in table.get('columns', {}).items():
            if not isinstance(column, dict) or not isinstance(column.get('sdtype'), str):
                raise InputError(f'Column {name!r} of the metadata must look like {{"sdtype": "numerical"}}.')
