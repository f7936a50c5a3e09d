"""A fitted table as DataFrames: learned cells, made-up cells and the user's own constraints together."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from sdv_prro.errors import ConditionError, InputError, RuleError, nearest
from sdv_prro.model.measure import RealRows
from sdv_prro.model.rewrites import Rewrites
from sdv_prro.model.table_model import TableModel
from sdv_prro.rules.rule import Rule
from sdv_prro.sampling.requests import Request
from sdv_prro.sampling.writer import Known
from sdv_prro.table.schema import Schema
from sdv_prro.table.values import with_text_names
from sdv_prro.target.labelling import Target
from sdv_prro.target.shares import all_shares, class_counts

MOST_CANDIDATES = 100_000
# As in SDV, a float that only rejection can reach matches within this share.
FLOAT_TOLERANCE = 0.01


@dataclass
class Stream:
    """Where some rows come from: a random generator, and the number of the first row, for its keys."""

    rng: np.random.Generator
    first_row: int = 0
    is_shard: bool = False


@dataclass(frozen=True)
class Batching:
    """The most rows that the model writes at once, and how long to search for rows that are accepted."""

    rows: int | None = None
    tries: int = 100


UNBATCHED = Batching()


@dataclass
class FittedTable:
    """`model` is None if every column is made up."""

    # The real table's column labels, in its order.
    labels: list[Any]
    keys: list[str]
    schema: Schema
    rewrites: Rewrites
    model: TableModel | None
    # The real rows, for rules that are added later and learn from them. They are never saved.
    real: RealRows | None = field(default=None, repr=False)
    # With `enforce_rules=False`: the learned rules and fitted constraints that only validation reads.
    unenforced: list[Any] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        """The labels as text."""
        return [str(label) for label in self.labels]

    @property
    def target(self) -> Target | None:
        """The target and its settings, if there is one."""
        return self.model.writer.target if self.model else None

    def sample(
        self, rows: int, shares: Mapping[Any, float] | None, stream: Stream, batching: Batching = UNBATCHED
    ) -> pd.DataFrame:
        """Free rows or, with `shares`, exactly those shares of each class, shuffled."""
        cells, target = pd.DataFrame(index=range(rows)), self.target
        if target and target.class_shares and (shares is not None or target.needs_counting):
            shares = all_shares(
                target.class_shares if shares is None else shares, target.class_shares, target.name
            )
            classes = pd.Series(list(shares), dtype=object).repeat(class_counts(shares, rows))
            cells[target.name] = stream.rng.permutation(classes.to_numpy())
        elif shares is not None:
            raise InputError('class_shares needs a synthesizer whose target has classes.')
        return self.complete(Request.whole(cells), stream, batching)

    def complete(self, request: Request, stream: Stream, batching: Batching) -> pd.DataFrame:
        """Exactly one row for each of the request's, in the same order."""
        self.check_names(request.cells)
        known = (
            request.known(self.schema, self.model.writer.layout, self.rewrites.hidden) if self.model else None
        )
        if self.rewrites and len(request):
            table = self._by_rejection(request, known, stream, batching)
        else:
            table = self._candidates(np.arange(len(request)), known, request.fills_gaps, stream, batching)
        for name in request.cells:
            if name not in self.schema.learned or name in self.rewrites.hidden:
                table[name] = fill(request.cells[name].infer_objects(), table[name], ~request.given[name])
            elif request.cells[name].dtype == table[name].dtype != object:
                # Floats cannot hold the largest integers or the finest times.
                table[name] = table[name].mask(request.given[name], request.cells[name])
        stream.first_row += len(request)
        return table.reindex(columns=self.names).set_axis(self.labels, axis=1, copy=False)

    def impute(self, table: pd.DataFrame, stream: Stream) -> pd.DataFrame:
        """The table with its missing cells, and any columns that it lacks, filled in."""
        cells = with_text_names(table)
        self.check_names(cells)
        gaps = np.flatnonzero(cells.isna().any(axis=1) | (cells.shape[1] < len(self.labels)))
        partial = with_text_names(cells.take(gaps))
        request = Request(partial, partial.notna(), False, False, fills_gaps=True)
        written = with_text_names(self.complete(request, stream, UNBATCHED)).set_axis(gaps)
        columns = [fill(cells[name], written[name], cells[name].isna()) for name in cells]
        added = [(label, name) for label, name in zip(self.labels, self.names) if name not in cells]
        result = pd.concat(columns + [written[name] for _, name in added], axis=1)
        return result.set_axis([*table.columns, *(label for label, _ in added)], axis=1).set_axis(table.index)

    def log_prob(self, table: pd.DataFrame) -> pd.Series:
        """The log probability of each row's learned cells."""
        cells = with_text_names(table)
        self.check_names(cells)
        if self.rewrites.hidden:
            raise InputError(
                f'log_prob cannot score {self.rewrites.hidden[0]!r}, which your own code rewrites.'
            )
        if lacking := [name for name in self.schema.learned if name not in cells]:
            raise InputError(f'log_prob needs every learned column, and {lacking[0]!r} is not in the table.')
        scores = np.zeros(len(cells))
        if self.model and len(cells):
            scores = self.model.log_prob(self.model.writer.layout.recode(self.schema.read(cells)))
        if self.rewrites:
            scores[~cells.index.isin(self.rewrites.undo(cells, np.random.default_rng(0)).index)] = -np.inf
        return pd.Series(scores, table.index, name='log_prob')

    def first_broken_rule(self, table: pd.DataFrame) -> str | None:
        """A sentence on the first rule that some row breaks."""
        cells, unenforced = with_text_names(table), self.unenforced
        rules = [*(self.model.rules if self.model else ()), *(x for x in unenforced if isinstance(x, Rule))]
        values = self.schema.read(cells)
        for rule in rules:
            if lacking := [name for name in rule.columns if name not in cells]:
                raise InputError(f"The rule '{rule}' needs the column {lacking[0]!r}, which the table lacks.")
            if broken := table.index[~rule.holds(values)].tolist():
                return f"{len(broken):,} rows break the rule '{rule}', such as {broken[:5]}."
        judging = [*self.rewrites.judging, *(x for x in unenforced if not isinstance(x, Rule))]
        if broken := table.index[~replace(self.rewrites, judging=judging).accepted(cells)].tolist():
            return f'{len(broken):,} rows break a programmable constraint, such as {broken[:5]}.'
        return None

    def check_names(self, cells: pd.DataFrame) -> None:
        """Raise if a column is not one of the real table's."""
        if unknown := [name for name in cells if name not in set(self.names)]:
            raise ConditionError(f'The table has no column {unknown[0]!r}.{nearest(unknown[0], self.names)}')

    def _candidates(
        self, rows: np.ndarray, known: Known | None, fills_gaps: bool, stream: Stream, batching: Batching
    ) -> pd.DataFrame:
        """A row, as the model sees the table, for each of these rows of the request."""
        columns = {}
        if self.model and known is not None:
            size = batching.rows or max(len(rows), 1)
            first, *others = [
                self.model.complete(known.take(batch), stream.rng, fills_gaps)
                if known.given or fills_gaps
                else self.model.sample(len(batch), stream.rng)
                for batch in (rows[start : start + size] for start in range(0, len(rows), size))
            ] or [self.model.writer.layout.template.with_raw(dict.fromkeys(self.schema.learned, np.empty(0)))]
            columns = self.schema.write(first.append(others) if others else first)
        for name in self.schema.generated:
            if name in self.keys:
                # The candidates for one row share its key, or a narrow regex would run out.
                keys = self._made_up(name, int(rows.max(initial=-1)) + 1, stream)
                columns[name] = keys.take(rows).reset_index(drop=True)
            else:
                columns[name] = self._made_up(name, len(rows), stream)
        return pd.DataFrame({name: columns[name] for name in self.schema.storage}, copy=False)

    def _made_up(self, name: str, rows: int, stream: Stream) -> pd.Series:
        return self.schema.make_up(name, stream.first_row, max(rows, 1), stream.rng, stream.is_shard)[:rows]

    def _by_rejection(
        self, request: Request, known: Known | None, stream: Stream, batching: Batching
    ) -> pd.DataFrame:
        """Give each row of the request the first of its candidates that the user's own code accepts."""
        pending, kept, tried, passed = np.arange(len(request)), pd.DataFrame(), 0, 0
        while len(pending):
            if tried >= batching.tries * max(len(request), MOST_CANDIDATES // 5):
                raise RuleError(
                    f'Only {len(request) - len(pending):,} of the {len(request):,} rows met your own '
                    f'constraints and the conditions in {tried:,} tries. Raise max_tries_per_batch.'
                )
            copies = min(-(-(tried + 1) // (passed + 1)), max(MOST_CANDIDATES // len(pending), 1))
            rows = np.tile(pending, copies)
            table = self._candidates(rows, known, request.fills_gaps, stream, batching)
            table = self.rewrites.undo(table, stream.rng)
            table = table.set_axis(rows[table.index])
            table = table[_matches(table, request, self.rewrites.hidden)] if len(table) else table
            if len(kept) and len(table):
                # A constraint may judge a row by the others, as one that demands unique values does.
                table = table[self.rewrites.accepted(pd.concat([kept, table]))[len(kept) :]]
            tried, passed = tried + len(rows), passed + len(table)
            if not request.cells.shape[1]:
                # With nothing given, any row will do for any request.
                table = table.head(len(pending)).set_axis(pending[: len(table)])
            if len(table):
                table = table[~table.index.duplicated()]
                kept = (pd.concat([kept, table]) if len(kept) else table).sort_index()
                kept = kept[self.rewrites.accepted(kept)]
                pending = np.setdiff1d(np.arange(len(request)), kept.index)
        table = kept.reset_index(drop=True)
        return table.assign(**{name: self._made_up(name, len(table), stream) for name in self.keys})


def _matches(table: pd.DataFrame, request: Request, hidden: list[str]) -> np.ndarray:
    """Which candidates, indexed by their row of the request, have the given cells of `hidden` columns."""
    matches = np.ones(len(table), bool)
    for name in request.cells.columns.intersection(hidden):
        drawn = table[name].reset_index(drop=True)
        wanted = request.cells[name].infer_objects().take(table.index).reset_index(drop=True)
        if drawn.dtype.kind == 'f':
            same = np.isclose(drawn.astype(float), wanted.astype(float), rtol=FLOAT_TOLERANCE)
        else:
            same = (drawn.astype(object) == wanted.astype(object)).to_numpy()
        same = same | (drawn.isna() & wanted.isna()).to_numpy()
        matches &= same | ~request.given[name].to_numpy()[table.index]
    return matches


def fill(cells: pd.Series, written: pd.Series, gaps: pd.Series) -> pd.Series:
    """`cells`, with `written` in the gaps, in the dtype of `cells` unless that says nothing."""
    if not gaps.any():
        return cells
    if gaps.all():
        return written
    if isinstance(cells.dtype, pd.CategoricalDtype):
        cells = cells.cat.add_categories(
            pd.Index(written.dropna().unique().tolist()).difference(cells.cat.categories)
        )
    filled = cells.copy()
    new = written.reindex(cells.index[gaps])
    filled[gaps] = new.astype(object) if cells.dtype == object else new.astype(object).astype(cells.dtype)
    return filled
