"""One piece of a table as compact columns."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from regorl.limits import MAX_BINS, MAX_LABELS
from regorl.log import cells, oddities
from regorl.log.bins import MOST_FRACTIONS, measured
from regorl.log.cells import narrow, refuse
from regorl.log.decimals import EITHER_WAY, plainly, respelled
from regorl.log.header import position
from regorl.log.roles import Roles
from regorl.log.sources import reading
from regorl.log.steps import step_values
from regorl.log.table import Piece, RowError, Table
from regorl.log.vocabulary import check_limit
from regorl.support.arrays import Flags, Hashes, Ints, scramble


@dataclass(frozen=True, eq=False)
class Parsed:
    """A piece, whose label codes are its own until `Coding.recode` gives it the log's.

    A run is consecutive rows of one episode. Most logs keep an episode's rows together, and then its ids are
    hashed and held only once.
    """

    height: int  # with the empty rows
    # "id" and "group" are hashes of the columns in the struct "names". "length" counts the run's rows.
    runs: pl.DataFrame = field(default_factory=pl.DataFrame)
    # "row" is the position in the piece. Steps, numbers and flags go by role, and codes by `label_key`.
    cells: pl.DataFrame = field(default_factory=pl.DataFrame)
    values: dict[str, pl.Series] = field(default_factory=dict)  # by `label_key`: the text of each code
    step_kind: str | None = None
    notes: tuple[str, ...] = ()

    def where(self, chosen: Flags) -> Parsed:
        return Parsed(
            self.height, self.runs.filter(chosen), self.cells.filter(chosen.repeat(self.runs["length"]))
        )

    def split(self, keys: NDArray[Any]) -> dict[Any, Parsed]:
        """The runs that have each key."""
        ascending = (keys[:-1] <= keys[1:]).all()  # as in most logs. Told so, Polars slices and does not copy

        def by_key(frame: pl.DataFrame, each: NDArray[Any]) -> dict[tuple[Any, ...], pl.DataFrame]:
            key = pl.Series(each).set_sorted() if ascending else each
            return frame.with_columns(key=key).partition_by("key", include_key=False, as_dict=True)

        runs, cells = by_key(self.runs, keys), by_key(self.cells, keys.repeat(self.runs["length"]))
        return {key[0]: Parsed(self.height, runs[key], cells[key]) for key in runs}

    def rows(self) -> pl.DataFrame:
        """The cells, each row with the columns of its run."""
        return self.cells.hstack(
            self.runs.drop("length")[np.arange(len(self.runs), dtype=np.uint32).repeat(self.runs["length"])]
        )

    @property
    def size(self) -> int:
        """Roughly the bytes that it takes. Polars leaves out the 16 that point to each text."""
        columns = (
            *self.cells,
            *self.runs.drop("names"),
            *self.runs["names"].struct.unnest(),
            *self.values.values(),
        )
        return int(sum(c.estimated_size() + 16 * len(c) * (c.dtype == pl.String) for c in columns))


def label_key(role: str, column: int = 0) -> str:
    return f"{role} {column}"


def raw_key(role: str, column: int = 0) -> str:
    return f"raw {role} {column}"


def parse(table: Table, piece: Piece, roles: Roles) -> Parsed:
    """Read a piece. A RowError counts rows from the piece's start."""
    with reading(table.name):
        source = piece()
        used = dict.fromkeys(chain(*roles.columns().values()))
        frame = source.select(column_of(table, name) for name in used).collect()
        height, kept = len(frame), np.arange(len(frame), dtype=np.int32)
        action = frame[repr(roles.columns()["action"][0])]
        if action.has_nulls() or (action.dtype == pl.String and ((action == "") | (action == " ")).any()):
            kept = kept[~empty_rows(source)]
            frame = frame[kept]
        if not len(frame):
            return Parsed(height)
        try:
            parsed = _parse(frame, table, roles, kept, height)
        except RowError as error:  # whose position leaves out the empty rows
            raise RowError(int(kept[error.args[0]]), *error.args[1:]) from None
        notes = [note for ids in parsed.runs["names"].struct.unnest() for note in oddities.twin_ids(ids)]
        if not roles.step:
            spare = _spare(source, table, used, kept[: oddities.LOOKED_AT])
            notes += oddities.disorder(spare, parsed.runs, table)
        return replace(parsed, notes=tuple(notes))


def column_of(table: Table, name: str) -> pl.Expr:
    """Named as `cells` expects."""
    index = position(table, name)
    return (pl.repeat(table.file, pl.len()) if index is None else pl.nth(index)).alias(repr(name))


def _spare(source: pl.LazyFrame, table: Table, used: Iterable[str], rows: Ints) -> dict[str, pl.Series]:
    """Some rows of the columns that play no role."""
    if not (spare := sorted({*range(len(table.header))} - {position(table, name) for name in used})):
        return {}
    frame = source.head(int(rows[-1]) + 1).select(pl.nth(i).alias(str(i)) for i in spare).collect()[rows]
    return {table.header[int(column.name)]: column for column in frame}


def empty_rows(source: pl.LazyFrame) -> Flags:
    text = pl.selectors.string()
    blank = pl.all_horizontal((~text).is_null(), text.str.strip_chars().fill_null("") == "")
    return source.select(blank).collect().to_series().to_numpy()


def _parse(frame: pl.DataFrame, table: Table, roles: Roles, kept: Ints, height: int) -> Parsed:
    columns: dict[str, NDArray[Any]] = {"row": kept}
    runs, values, step_kind = _runs(frame, table, roles), {}, None
    if roles.step:
        columns["step"], step_kind = step_values(frame[repr(roles.step)], table)
    for kind, read in (("number", cells.numbers), ("flag", cells.flags)):
        columns |= {role: read(frame[repr(name)], table) for role, (name,) in roles.columns(kind).items()}
    for role, several in roles.columns("label", "list").items():
        for index, name in enumerate(several):
            key, column = label_key(role, index), frame[repr(name)]
            if role in roles.columns("list"):
                columns[key], values[key] = cells.categories(cells.lists_as_text(column), table)
            else:
                columns[key], values[key] = labels(column, table)
    return Parsed(height, runs, pl.DataFrame(columns), values, step_kind)


def _runs(frame: pl.DataFrame, table: Table, roles: Roles) -> pl.DataFrame:
    identifying = {name: role for role, names in reversed(roles.columns("id").items()) for name in names}
    written = {name: frame[repr(name)] for name in identifying}
    changes = [ids.ne_missing(ids.shift()).to_numpy()[1:] for ids in written.values()]
    starts = np.flatnonzero(np.append(True, np.any(changes, axis=0)))
    names, hashes = {}, {}
    for name, role in identifying.items():
        ids, hashes[name] = cells.identifiers(written[name].gather(starts), table)
        missing = (
            f"the {role} in column {name!r} is missing. Fill it in on every row, or remove a row of totals"
        )
        refuse(ids.is_null().to_numpy(), missing, starts)
        names[name] = ids.shrink_dtype()
    runs = {"id": _combine([hashes[name] for name in roles.episode])}
    runs |= {"group": _combine([hashes[name] for name in roles.group])} if roles.group else {}
    lengths = narrow(np.diff(starts, append=len(frame)))
    return pl.DataFrame({**runs, "names": pl.DataFrame(names).to_struct(), "length": lengths})


def labels(column: pl.Series, table: Table) -> tuple[Ints, pl.Series]:
    """Categories with decimal points. Numbers too many to be labels stay numbers, which are smaller."""
    if (many := _measurements(column, table)) is not None:
        return np.arange(len(many), dtype=np.int32), many
    codes, text = cells.categories(column, table)
    if column.dtype == pl.String and _has_marks_to_settle(text, table):
        plain, doubtful = respelled(text, table)
        if not len(measured(text.filter(plain.is_null()))[1]):
            cells.refuse_doubtful(doubtful, codes, text)
            text = plain.fill_null(text)
    elif table.decimal == "comma" or table.decimal_comma:
        text = text.str.replace(r"^(-?\d+),(\d+(?:[eE][-+]?\d+)?)$", "$1.$2")
    if len(text) <= 2 * MAX_LABELS:
        return codes, text
    numbers, words = measured(text)
    check_limit(text.name, len(words), actions=False)
    return codes, text if len(words) else numbers


def _measurements(column: pl.Series, table: Table) -> pl.Series | None:
    """The cells as numbers, if they are plain ones and the first rows alone show many fractions."""
    if column.dtype not in (pl.Float64, pl.String) or column.head(4 * MAX_BINS).n_unique() <= MAX_BINS:
        return None
    if (plain := plainly(column, table) if column.dtype == pl.String else column) is None:
        return None
    numbers = plain.to_numpy() + 0.0  # which turns -0 into 0
    fractions = (np.floor(numbers[:MAX_BINS]) < numbers[:MAX_BINS]).any()
    return pl.Series(column.name, numbers, nan_to_null=True) if fractions else None


def _has_marks_to_settle(text: pl.Series, table: Table) -> bool:
    told = table.decimal or table.decimal_comma
    if not told and (
        len(text) <= MOST_FRACTIONS or (table.separator == "," and not text.str.contains(",").any())
    ):
        return False
    return plainly(text.replace("NA", None), table) is None and text.str.contains(EITHER_WAY).any()


def _combine(hashes: list[Hashes]) -> Hashes:
    combined = hashes[0]
    for more in hashes[1:]:
        combined = scramble(combined, 2) + more
    return combined
