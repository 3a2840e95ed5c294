"""The first pass over a log's pieces, which settles its vocabulary."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from regorl.errors import RegorlError
from regorl.log import bins
from regorl.log.alphabets import labelled, merge
from regorl.log.assemble import Coding
from regorl.log.cells import Hashes
from regorl.log.labels import Column, Vocabulary
from regorl.log.roles import Roles
from regorl.log.rows import Parsed, label_key, parse
from regorl.log.table import Piece, RowError, Table
from regorl.support.arrays import Floats
from regorl.support.workers import in_parallel


@dataclass(eq=False)
class Part:
    """A piece with its place in the log."""

    table: Table  # without its pieces
    piece: Piece
    roles: Roles
    first_row: int = 0  # the position of its first row among all the log's rows
    row_number: int = 0  # the number of that row in its table
    parsed: Parsed | None = None  # kept while the log fits in memory

    def read(self) -> Parsed:
        return self.parsed or parse(self.table, self.piece, self.roles)


@dataclass(frozen=True, eq=False)
class Survey:
    parts: list[Part]  # those that have rows
    ids: list[Hashes]  # for each part that was not kept, its distinct episodes
    values: dict[str, pl.Series]  # by `label_key`, the column's distinct values
    names: pl.Schema
    step_type: np.dtype | None


@contextmanager
def naming_rows(parts: Sequence[Part]) -> Iterator[None]:
    """Turn a RowError's position in the log into the file and row that the user would look for."""
    try:
        yield
    except RowError as error:
        position, complaint = error.args
        part = next(part for part in reversed(parts) if part.first_row <= position)
        row = position - part.first_row + part.row_number
        raise RegorlError(f"{part.table.name}, row {row}: {complaint}") from None


def survey(tables: Sequence[Table], roles: Roles, keep: bool) -> Survey:
    bare = [replace(table, pieces=()) for table in tables]
    parts = [Part(b, piece, roles) for b, table in zip(bare, tables, strict=True) for piece in table.pieces]
    filled, ids, samples, kinds, values = [], [], [], set(), {}
    results = in_parallel(partial(_look, keep), parts)
    position = number = 0
    for index, part in enumerate(parts):
        if not index or part.table is not parts[index - 1].table:
            number = part.table.first_row
        part.row_number = number
        with naming_rows([part]):  # whose first_row is still 0
            parsed, episodes = next(results)
        part.first_row, position, number = position, position + parsed.height, number + parsed.height
        if parsed.rows is not None:
            part.parsed = parsed if keep else None
            filled.append(part)
            ids.append(episodes)
            samples.append((parsed.rows.names.clear(), parsed.rows.cells.get("step", np.empty(0)).dtype))
            kinds.add(parsed.step_kind)
            values = {key: merge([values.get(key, new[:0]), new]) for key, new in parsed.values.items()}
    if not filled:
        raise RegorlError(f"{tables[0].name} has no rows")
    if "numbers" in kinds and len(kinds) > 1 or kinds >= {"day-first times", "month-first times"}:
        raise RegorlError(f"column {roles.step!r} mixes {' and '.join(sorted(map(str, kinds)))}. Use one form")
    names = pl.concat([names for names, _ in samples], how="vertical_relaxed").schema
    return Survey(filled, ids, values, names, np.result_type(*{step_type for _, step_type in samples}))


def _look(keep: bool, part: Part) -> tuple[Parsed, Hashes]:
    parsed = part.read()
    if keep or parsed.rows is None:
        return parsed, np.empty(0, np.uint64)
    ids = parsed.rows.ids
    distinct = ids[np.concatenate([[True], ids[1:] != ids[:-1]])]
    return replace(parsed, rows=parsed.rows.take(np.zeros(1, int))), distinct


def settle(found: Survey, roles: Roles, how: bins.Bins, known: Vocabulary | None) -> Coding:
    """The log's own vocabulary, or the `known` one with any new labels added."""
    seen = roles.observation or roles.next_observation or ("observation",)
    if known and (len(seen), len(roles.context)) != (len(known.observation), len(known.context)):
        raise RegorlError(
            f"the model reads the observation {[column.name for column in known.observation]} and the context "
            f"{[column.name for column in known.context]}, but the log has {list(seen)} and {list(roles.context)}"
        )
    asked = bins.requested(how, seen + roles.context)
    blank = pl.Series([None], dtype=pl.String)

    def column(name: str, key: str, values: pl.Series, old: Column | None) -> Column:
        binning = 0 if old else bins.choose(name, values, asked)
        if isinstance(binning, int) and binning:
            _, sample = bins.sample(in_parallel(partial(_draw, key), found.parts))
            binning = bins.quantile_cuts(sample, binning)
        if isinstance(binning, int) or not binning:
            return labelled(name, values, old)
        return bins.binned(name, binning, blank=bins.measured(values)[0].has_nulls())

    observation = []
    for index, name in enumerate(seen):
        before, after = label_key("observation", index), label_key("next", index)
        following = found.values.get(after, blank[:0])
        values = merge([found.values.get(before, blank), following if len(seen) > 1 else following.drop_nulls()])
        key = before if roles.observation else after
        observation.append(column(name, key, values, known.observation[index] if known else None))
    context = []
    for index, name in enumerate(roles.context):
        key = label_key("context", index)
        context.append(column(name, key, found.values[key], known.context[index] if known else None))
    actions = found.values[label_key("action")]
    action = labelled(roles.action or "", actions.drop_nulls(), known and known.action, actions=True)
    allowed = labelled(roles.allowed or "", found.values.get(label_key("allowed"), blank))
    vocabulary = Vocabulary(action, tuple(observation), tuple(context))
    return Coding(roles, vocabulary, allowed, found.names, found.step_type, actions.has_nulls())


def _draw(key: str, part: Part) -> tuple[Hashes, Floats]:
    parsed = part.read()
    assert parsed.rows is not None
    numbers = bins.measured(parsed.values[key])[0].to_numpy()[parsed.rows.cells[key]]
    return bins.draw(np.repeat(parsed.rows.ids, parsed.rows.lengths), numbers)
