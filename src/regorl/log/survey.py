"""The first pass over a log's pieces, which settles its vocabulary."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np
import polars as pl

from regorl.errors import RegorlError
from regorl.log import bins
from regorl.log.actions import combinations, combined, refuse_amounts
from regorl.log.assemble import Coding, action_parts
from regorl.log.labels import MISSING, Column, Vocabulary
from regorl.log.roles import Roles
from regorl.log.rows import Parsed, label_key, parse
from regorl.log.table import Piece, RowError, Table
from regorl.log.vocabulary import check_shape, gather, labelled, union
from regorl.support.workers import in_parallel

MEMORY_BYTES = 400 * 2**20  # a log whose parsed rows take more is read again on each pass


@dataclass(eq=False)
class Part:
    """A piece with its place in the log."""

    table: Table  # without its pieces
    piece: Piece
    roles: Roles
    first_row: int = 0  # the position of its first row among all the log's rows
    offset: int = 0  # and among its table's
    height: int | None = None
    parsed: Parsed | None = None  # kept while the log fits in memory

    def read(self) -> Parsed:
        parsed = self.parsed or parse(self.table, self.piece, self.roles)
        if self.height not in (None, parsed.height):
            raise RegorlError(f"{self.table.name} changed while it was in use")
        return parsed

    def take(self, coding: Coding) -> Parsed:
        """Its rows in the log's codes. What was kept of it is let go."""
        parsed, self.parsed = self.read(), None
        return coding.recode(parsed, self.first_row)


@dataclass(frozen=True, eq=False)
class Survey:
    parts: list[Part]  # those that have rows
    ids: list[pl.Series]  # each part's distinct episodes; empty if the parts were kept in memory
    values: dict[str, pl.Series]  # by `label_key`, the column's distinct values
    types: pl.Schema  # that suit the runs and cells of every piece
    notes: list[str]


@contextmanager
def naming_rows(parts: Sequence[Part]) -> Iterator[None]:
    """Turn a RowError's position in the log into the file and row that the user would look for."""
    try:
        yield
    except RowError as error:
        position = error.args[0]
        part = next(part for part in reversed(parts) if part.first_row <= position)
        raise error.at(part.table.place(position - part.first_row + part.offset)) from None


def survey(tables: Sequence[Table], roles: Roles) -> Survey:
    """Parse every piece. The results are kept, unless those that could be read again pass MEMORY_BYTES."""
    bare = [replace(table, pieces=()) for table in tables]
    parts = [Part(b, piece, roles) for b, table in zip(bare, tables, strict=True) for piece in table.pieces]
    filled, ids, samples, kinds = [], [], [], set()
    values: dict[str, pl.Series] = {}
    notes: dict[str, str] = {}
    position = number = held = 0
    results = in_parallel(_look, ((part, held <= MEMORY_BYTES) for part in parts))  # lazy, as `held` grows
    for index, part in enumerate(parts):
        if not index or part.table is not parts[index - 1].table:
            number = 0
        part.offset = number
        with naming_rows([part]):  # whose first_row is still 0
            parsed, episodes = next(results)
        part.first_row, part.height = position, parsed.height
        position, number = position + parsed.height, number + parsed.height
        if not len(episodes):
            continue
        part.parsed = parsed
        filled.append(part)
        ids.append(episodes)
        samples.append(parsed.runs.clear().hstack(parsed.cells.clear()))
        kinds.add(parsed.step_kind)
        notes = {note.partition(" has both")[0]: note for note in parsed.notes} | notes  # one for a column
        for key, new in parsed.values.items():
            values[key] = gather(values.get(key, new.clear()), new)
        held += parsed.size * part.table.on_disk
        for earlier in filled if held > MEMORY_BYTES else ():
            earlier.parsed = None
    if not filled:
        raise RegorlError(f"{tables[0].name} has no rows")
    if ("numbers" in kinds and len(kinds) > 1) or kinds >= {"day-first times", "month-first times"}:
        raise RegorlError(
            f"column {roles.step!r} mixes {' and '.join(sorted(map(str, kinds)))}. Use one form"
        )
    types = pl.concat(samples, how="vertical_relaxed").schema
    if any(sample.schema.get("step") == pl.Datetime("ns") for sample in samples):
        types["step"] = pl.Datetime("ns")  # Polars would choose the coarser unit
    return Survey(filled, ids if held > MEMORY_BYTES else [], values, types, [*notes.values()])


def _look(job: tuple[Part, bool]) -> tuple[Parsed, pl.Series]:
    """A piece, without its rows if they will not be kept, and its distinct episodes in order."""
    part, keep = job
    parsed = part.read()
    ordered = np.sort(parsed.runs.get_column("id", default=pl.Series()).to_numpy())
    ids = pl.Series("id", np.delete(ordered, np.flatnonzero(ordered[1:] == ordered[:-1])))
    return parsed if keep else replace(parsed, runs=parsed.runs.clear(), cells=parsed.cells.clear()), ids


def settle(found: Survey, roles: Roles, how: bins.Bins, known: Vocabulary | None) -> Coding:
    """The log's own vocabulary, or the `known` one with any new labels added."""
    seen = roles.observation or roles.next_observation or ("observation",)
    names, width = seen + roles.context, len(seen)
    if known:
        check_shape(known, seen, roles.context)
    acted, rows = roles.columns()["action"], found.parts[-1].first_row + (found.parts[-1].height or 0)
    asked = bins.requested(how, names + acted)

    def own_key(index: int) -> str:
        return label_key("observation", index) if index < width else label_key("context", index - width)

    def key_of(index: int) -> str:
        return own_key(index) if own_key(index) in found.values else label_key("next_observation", index)

    def values_of(index: int) -> pl.Series:
        blank = pl.Series([None], dtype=pl.String)
        following = found.values.get(label_key("next_observation", index), blank.clear())
        # A lone blank after the last action is no label. It says that nothing was logged.
        return union(
            found.values.get(own_key(index), blank), following.drop_nulls() if width == 1 else following
        )

    shown = list(map(values_of, range(len(names))))
    binnings = {label_key("action", index): asked.get(name, 0) for index, name in enumerate(acted)}
    for index, name in enumerate(() if known else names):
        binnings[key_of(index)] = bins.choose(name, shown[index], asked)
    cuts = _cuts(found.parts, binnings)

    def action_part(index: int, name: str, old: Column | None) -> Column:
        values = found.values[key := label_key("action", index)].drop_nulls().cast(pl.String)
        if asked.get(name) and not bins.measured(values)[0].count():
            raise RegorlError(f"cannot bin {name!r}: its actions are not numbers")
        if edges := cuts[key]:
            old = bins.binned(name, edges, blank=False)
        elif not old and name not in asked and asked.get("") != 0:
            refuse_amounts(name, values, rows)
        return labelled(name, values, old, actions=True)

    def column(index: int, name: str) -> Column:
        values = shown[index]
        if known:
            old = known.columns[index]
            return labelled(name, bins.as_measurements(values) if old.numeric else values, old)
        if edges := cuts[key_of(index)]:
            return bins.binned(name, edges, blank=bins.measured(values)[0].has_nulls())
        return labelled(name, values if asked.get(name, asked.get("")) == 0 else bins.as_measurements(values))

    columns = tuple(column(index, name) for index, name in enumerate(names))
    olds = (known.action.parts or [known.action]) if known else [None] * len(acted)
    if len(olds) != len(acted):
        raise RegorlError(f"the model's action has {len(olds)} columns, but the log's has {list(acted)}")
    action, *more = parts = list(map(action_part, range(len(acted)), acted, olds, strict=True))
    if more:
        taken = chain.from_iterable(in_parallel(partial(_taken, parts), found.parts))
        action = combined(parts, taken, known.action if known else None)
    files = np.array([part.first_row for part in found.parts if not part.offset])
    vocabulary = Vocabulary(action, columns[:width], columns[width:])
    types = {"row": pl.Int32() if rows < 2**31 else pl.Int64()} | (
        {"step": found.types["step"]} if roles.step else {}
    )
    return Coding(
        roles, vocabulary, found.types["names"], types, found.values[label_key("action")].has_nulls(), files
    )


def _taken(parts: list[Column], part: Part) -> list[tuple[int, ...]]:
    return [codes for codes in combinations(action_parts(parts, part.read()))[1] if MISSING not in codes]


def _cuts(parts: list[Part], binnings: dict[str, bins.Binning]) -> dict[str, Sequence[float]]:
    """Where each column is cut. One pass draws the values for all quantiles."""
    counts = {key: how for key, how in binnings.items() if isinstance(how, int) and how}
    rows = min(bins.SAMPLE_ROWS, bins.SAMPLE_CELLS // max(len(counts), 1))
    drawn = dict.fromkeys(counts, bins.NO_DRAWS)
    for draws in in_parallel(partial(_draw, list(counts)), parts if counts else ()):
        drawn = {key: bins.lowest(drawn[key], draw, rows) for key, draw in draws.items()}
    quantiles = {key: bins.quantile_cuts(drawn[key]["value"].to_numpy(), counts[key]) for key in counts}
    return {key: quantiles.get(key, ()) if isinstance(how, int) else how for key, how in binnings.items()}


def _draw(keys: list[str], part: Part) -> dict[str, pl.DataFrame]:
    parsed = part.read()
    ids = parsed.runs["id"].to_numpy().repeat(parsed.runs["length"])
    numbers = {key: bins.measured(parsed.values[key])[0].gather(parsed.cells[key]) for key in keys}
    return {key: bins.draw(ids, values.to_numpy()) for key, values in numbers.items()}
