"""The step column: numbers or times."""

import re
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from regorl.log.cells import categories, narrow, numbers, refuse
from regorl.log.table import RowError, Table
from regorl.support.arrays import Ints

_DAY_FIRST, _MONTH_FIRST = "%d-%m-%Y", "%m-%d-%Y"
_DATES = ("%Y-%m-%d", _DAY_FIRST, _MONTH_FIRST, "%d-%B-%Y", "%B-%d-%Y")
_CLOCKS = (" %H:%M:%S%.f", " %H:%M:%S%.f%#z", " %H:%M", " %H:%M%#z", " %I:%M:%S %p", " %I:%M %p", "")
_ISO = "Write times as 2024-01-31 14:05:00"


def step_values(column: pl.Series, table: Table) -> tuple[NDArray[Any], str]:
    """Values that sort in the steps' order, and how they were understood, which all pieces must agree on."""
    if column.dtype == pl.String and not (integers := column.cast(pl.Int64, strict=False)).has_nulls():
        column = integers
    if column.dtype.is_integer() and not column.has_nulls():
        return narrow(column.to_numpy()), "numbers"
    if column.dtype in (pl.Date, pl.Datetime):
        values, kind = (column.cast(pl.Datetime) if column.dtype == pl.Date else column).to_numpy(), "times"
    elif column.dtype.is_temporal():
        values, kind = numbers(column.to_physical(), table), "numbers"
    elif column.dtype.is_numeric() or not re.search(r"\w[-/:]\w|\d\.\d+\.|\w,? \d", _first(column)):
        values, kind = numbers(column, table), "numbers"
    elif (iso := _plain_iso(column)) is not None:
        values, kind = iso, "times"
    else:
        values, kind = _times(*categories(column, table))
    remedy = "Fill it in, or pass --step '' to keep the file's order"
    refuse(~np.isfinite(values), f"the step in column {column.name!r} is missing. {remedy}")
    if kind == "numbers" and (np.abs(values) < 2**53).all() and (values == np.rint(values)).all():
        return narrow(values.astype(np.int64)), kind
    return values, kind


def _first(column: pl.Series) -> str:
    return re.sub(r"(?<=\d)[eE]-", "", str(column.drop_nulls().first()))


def _plain_iso(column: pl.Series) -> NDArray[Any] | None:
    """The usual form of a time is read much faster than the general way allows."""
    if column.dtype != pl.String or not (
        found := re.fullmatch(r"\d{4}-\d\d-\d\d([T ])[\d:.]{8,}", _first(column))
    ):
        return None
    times = column.str.to_datetime(
        f"%Y-%m-%d{found[1]}%H:%M:%S%.f", time_unit="us", strict=False, cache=False
    )
    return None if times.has_nulls() else times.to_numpy()


def _times(codes: Ints, written: pl.Series) -> tuple[NDArray[Any], str]:
    text = (
        written.str.replace(r"^(\d+:\d)", "1970-01-01 $1")
        .str.replace(r"^(\w+)[-/. ]+(\w+)[-/., ]+(\d+)(?:T|,? +|$)", "$1-$2-$3 ")
        .str.replace(r" ?(Z|UTC)$", "+00:00")
        .str.strip_chars()
    )
    # With two digits, a year can be told from neither the day nor the month.
    text = text.set(~text.str.contains(r"^(\w+-\w+-)?\d{4}\b").fill_null(False), None)
    year_first = text.str.contains(r"^\d{4}").fill_null(False)
    layouts = _DATES[:1] if year_first.any() else _DATES[1:]
    readings = {layout: _parse(text, layout) for layout in layouts}
    best = min(readings, key=lambda layout: readings[layout].null_count())
    times = readings[best]

    def holds(row: int) -> str:
        return f"column {written.name!r} holds {written[int(codes[row])]!r}"

    unread = (times.is_null() & written.is_not_null()).to_numpy()[codes]
    refuse(unread, lambda row: f"{holds(row)}, which is neither a number nor a time like the others. {_ISO}")
    if best == _DAY_FIRST and readings[_MONTH_FIRST].null_count() == times.null_count():
        differing = np.flatnonzero(times.ne_missing(readings[_MONTH_FIRST]).to_numpy()[codes])
        if len(differing):
            row = int(differing[0])
            raise RowError(row, f"{holds(row)}, where day and month are ambiguous. {_ISO}")
    kind = {_DAY_FIRST: "day-first times", _MONTH_FIRST: "month-first times"}.get(best, "times")
    return times.to_numpy()[codes], kind


def _parse(text: pl.Series, layout: str) -> pl.Series:
    times = pl.repeat(None, len(text), dtype=pl.Int64, eager=True)
    for clock in _CLOCKS:
        if times.null_count() > text.null_count():
            parsed = text.str.to_datetime(layout + clock, time_unit="us", strict=False, cache=False)
            times = times.zip_with(times.is_not_null(), parsed.dt.epoch("us"))
    return times.cast(pl.Datetime("us"))
