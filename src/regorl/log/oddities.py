"""Rows that look like steps and may not be: totals and repeats. Also misplaced rows, and placeholders."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from regorl.log.bins import MOST_FRACTIONS
from regorl.log.cells import refuse
from regorl.log.episodes import Episodes
from regorl.log.labels import Column, spelling
from regorl.log.roles import Roles
from regorl.log.steps import TIME, step_values
from regorl.log.table import RowError, Table
from regorl.support.arrays import Flags, Floats, Ints, offsets_of, ranges

LOOKED_AT = 2_000  # rows of a piece, for a note
_TOTAL = r"(?i)(^|\s)(sub-?)?(totals?|totale|totaal|sum|summe|somme|suma|gesamt\w*|mean|average)(:|\s|$)"
_VARIED = 20  # changes from row to row, above which a log does not repeat itself by chance
# What studies and instruments write for "missing". The short ones are also common as real values.
_LONG_CODES = [
    sign * (10**digits - less) for sign in (1, -1) for digits in range(3, 10) for less in (1, 2, 3, 0.1, 0.01)
]
_SHORT_CODES = [sign * code for sign in (1, -1) for code in (77, 88, 97, 98, 99, 99.9, 777, 888)]
_SMALL_CODES = [-1, -7, -8, -9]


def without_repeats(rows: pl.DataFrame, roles: Roles, several_files: bool) -> pl.DataFrame:
    """`rows` are in order. Repeats are refused where they look like an export's doing, and not chance."""
    if roles.repeats == "keep":
        return rows
    repeated, suspect = (_at_one_step if roles.step else _all_twice)(rows)
    if roles.repeats == "drop":
        return rows.filter(~repeated)
    complaint = (
        f"it repeats an earlier row of its episode ({repeated.sum():,} in all). Pass --repeats drop (in "
        'Python, repeats="drop") to read each once, or --repeats keep if they are steps of their own'
    )
    complaint += ". If each file numbers its own episodes, add --episode file" * several_files
    refuse(repeated & suspect, complaint, rows["row"].to_numpy())
    return rows


def _at_one_step(rows: pl.DataFrame) -> tuple[Flags, bool]:
    """Where different rows often share a step, equal ones may too."""
    ids, steps = rows["id"].to_numpy(), rows["step"].to_numpy()
    if not (ties := np.count_nonzero((steps[1:] == steps[:-1]) & (ids[1:] == ids[:-1]))):
        return np.zeros(len(rows), bool), False
    repeated = ~rows.drop("row", "names").to_struct().is_first_distinct().to_numpy()
    return repeated, bool(2 * repeated.sum() > ties)


def _all_twice(rows: pl.DataFrame) -> tuple[Flags, bool]:
    """Without steps, only a log that is doubled throughout shows it: row by row, or episode by episode."""
    cells = rows.drop("row", "names")
    opening = cells.head(LOOKED_AT).filter(pl.col("id") != pl.col("id").last())  # which nearly always tells
    if (len(opening) and _copies(opening) is None) or (copies := _copies(cells)) is None:
        return np.zeros(len(rows), bool), False
    once = cells.filter(~copies)
    varied = len(once.drop("id").to_struct().rle()) > _VARIED and once.n_unique() > 2 * once["id"].n_unique()
    return copies, varied


def _copies(cells: pl.DataFrame) -> Flags | None:
    lengths = cells["id"].rle().struct.field("len").to_numpy().astype(np.int64)
    if (lengths % 2).any():
        return None
    within, halves = ranges(0 * lengths, lengths), (lengths // 2).repeat(lengths)
    for copies in (within % 2 == 1, within >= halves):
        if cells.filter(copies).equals(cells.filter(~copies)):
            return copies
    return None


def check_totals(
    names: pl.DataFrame, lengths: Ints, rows: Ints, actions: Ints, action: Column, rewards: Floats
) -> None:
    """An episode of one row that is called a total, or that does nothing and pays the sum of the rest."""
    single = np.flatnonzero(lengths == 1)
    for ids in names if len(single) and len(lengths) > 1 else ():
        if ids.dtype == pl.String:
            ids, own = ids.alias("").gather(single), offsets_of(lengths)[single]
            totals, last = ids.str.contains(_TOTAL).to_numpy(writable=True), own[rows[own].argmax()]
            if rewards[last] and not any(map(str.isalnum, str(action.labels[actions[last]]))):
                alone = np.count_nonzero(actions == actions[last]) == 1
                totals[own == last] |= alone and np.isclose(2 * rewards[last], np.nansum(rewards))
            if totals.any():
                complaint = f"{ids[int(totals.argmax())]!r} looks like a row of totals, not an episode"
                raise RowError(int(rows[own[totals.argmax()]]), f"{complaint}. Remove the row, or rename it")


def twin_ids(ids: pl.Series) -> Iterator[str]:
    if ids.dtype == pl.String:
        name, ids = ids.name, ids.alias("").head(25 * LOOKED_AT).unique(maintain_order=True)
        folded = ids.str.to_lowercase().str.strip_chars_start("0")
        if len(twins := folded.filter(folded.is_duplicated())):
            one, other, *_ = ids.filter(folded == twins[0])
            yield f"Column {name!r} has both {one!r} and {other!r}, which are different ids."


def disorder(spare: dict[str, pl.Series], runs: pl.DataFrame, table: Table) -> Iterator[str]:
    """For a log without a step column. `spare` has the first rows of the columns that play no role."""
    for name, column in spare.items():
        if column.dtype.is_temporal() or (column.dtype == pl.String and TIME.match(str(column.first()))):
            if column.dtype == pl.Duration or not len(filled := column.is_not_null().arg_true()):
                continue
            try:
                times = step_values(column[filled], table, guess=True)[0]
            except RowError:
                continue
            some = runs.head(len(column))
            ids = some["id"].to_numpy().repeat(some["length"])[filled]
            order = np.argsort(ids, kind="stable")
            if ((np.diff(ids[order]) == 0) & (times[order][1:] < times[order][:-1])).any():
                yield (
                    f"The rows keep the file's order, but the times in column {name!r} go back within an "
                    f"episode. To order the rows by them, pass --step {name!r}."
                )


def placeholders(batch: Episodes, reward: str | None) -> Iterator[str]:
    """Numbers such as -999, which would be learned from as if they had been measured."""
    found = {}
    for index, column in enumerate(batch.columns):
        values = batch.numbers(index) if column.cuts else np.array(column.label_numbers)
        if codes := _codes_among(values, _SHORT_CODES + _SMALL_CODES):
            found[column.name] = codes, "make those cells blank"
    if reward and (codes := _codes_among(batch.rewards, _SHORT_CODES)):
        found[reward] = codes, "make those cells blank, and pass --blank-rewards unmeasured"
    for name, (codes, remedy) in found.items():
        yield (
            f"Column {name!r} holds {codes}, apart from all its other numbers. If that stands for a missing "
            f"value, {remedy}: as it is, it counts as a real number."
        )


def _codes_among(values: Floats, doubtful: list[float]) -> str:
    """Those far from the other values, or alone below zero. The `doubtful` count only among many values."""
    ends = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    if {*_LONG_CODES, *doubtful}.isdisjoint(ends):
        return ""
    values = np.unique(values[np.isfinite(values)])
    coded = np.isin(values, _LONG_CODES + doubtful * (len(values) > MOST_FRACTIONS))
    if len(rest := values[~coded]) < 2:
        return ""
    low, high, codes = rest[0], rest[-1], values[coded]
    far = np.maximum(low - codes, codes - high) > high / 2 - low / 2
    return " and ".join(str(spelling(code)) for code in codes[far | ((codes < 0) & (low >= 0))].tolist())
