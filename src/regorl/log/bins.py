"""Which numeric columns are cut into ranges, and where."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import isfinite
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from regorl.errors import RegorlError
from regorl.limits import MAX_BINS
from regorl.log.decimals import respelled
from regorl.log.figures import CURRENCY
from regorl.log.labels import NOT_MEASURED, PADDED, Column, spelling
from regorl.log.table import Table, loosely
from regorl.support.arrays import Floats, Hashes, scramble

type Binning = int | Sequence[float]  # a number of quantile bins, 0 for none, or the cut points
type Bins = Binning | Mapping[str, Binning] | None

DEFAULT_BINS = 4
MOST_FRACTIONS = 12  # a column with fractions and more distinct values than this is a measurement
MOST_INTEGERS = 1_000  # whole numbers are often names of states, so they get much more room
SAMPLE_ROWS, SAMPLE_CELLS = 200_000, 4_000_000  # quantiles are exact up to this many
NO_DRAWS = pl.DataFrame(schema={"lot": pl.UInt64, "value": pl.Float64})
_FIGURE = rf"^([-−–－+(\s]|{CURRENCY})*[.,]?\d"  # how one starts
_PLAIN = Table("", (), (), separator=",")  # doubts about the marks were settled when the file was parsed


def requested(bins: Bins, names: Sequence[str]) -> dict[str, Binning]:
    """The checked request for each column that is named in it. The key "" stands for every numeric column."""
    asked = bins if isinstance(bins, Mapping) else {} if bins is None else {"": bins}
    columns = {loosely(name): name for name in ("", *names)} | {name: name for name in names}
    for name in asked:
        if loosely(str(name)) not in columns:
            raise RegorlError(
                f"cannot bin {name!r}: the observation, context and action columns are {list(names)}"
            )
    return {columns.get(name) or columns[loosely(str(name))]: _checked(how) for name, how in asked.items()}


def _checked(how: Any) -> Binning:
    if isinstance(how, Integral) and how is not True and (how == 0 or 2 <= int(how) <= MAX_BINS):
        return int(how)
    try:
        cuts = [] if isinstance(how, str) else sorted({float(cut) for cut in how})
    except TypeError, ValueError:
        cuts = []
    if 0 < len(cuts) < MAX_BINS and all(map(isfinite, cuts)):
        return cuts
    raise RegorlError(
        f"bins must be a count from 2 to {MAX_BINS}, 0 for none, or finite cut points, not {how!r}"
    )


def measured(values: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Each value's number (null if it has none), and the values that are neither numbers nor gaps."""
    if values.dtype.is_float():
        return values, pl.Series(dtype=pl.String)
    numbers = values.cast(pl.Float64, strict=False).fill_nan(None)
    words = _words(values, numbers)
    if words.str.contains(_FIGURE).any():
        numbers = respelled(values, _PLAIN)[0].cast(pl.Float64, strict=False).fill_null(numbers)
        words = _words(values, numbers)
    return numbers, words.sort()


def _words(values: pl.Series, numbers: pl.Series) -> pl.Series:
    words = values.filter(numbers.is_null()).drop_nulls()
    return words.filter(~words.str.to_lowercase().is_in(list(NOT_MEASURED)))


def as_measurements(values: pl.Series) -> pl.Series:
    """Many numbers written plainly, with their gaps blank. Any other values as they are."""
    if values.dtype.is_float():
        return values
    numbers, words = measured(values)
    if len(words) or numbers.drop_nulls().n_unique() <= MOST_FRACTIONS or values.str.contains(PADDED).any():
        return values
    plain = values.cast(pl.Float64, strict=False).fill_nan(None).is_not_null()
    return values.zip_with(plain, numbers.cast(pl.String))


def choose(name: str, values: pl.Series, asked: Mapping[str, Binning]) -> Binning:
    """How to bin a column with these distinct values."""
    numbers, words = measured(values)
    numbers = numbers.drop_nulls().unique()
    mostly_numbers = len(numbers) > 4 * len(words)
    if name in asked:
        how = asked[name]
    elif "" in asked:
        few = isinstance(asked[""], int) and len(numbers) <= asked[""]
        how = asked[""] if mostly_numbers and not few else 0
    else:
        many = len(numbers) > (MOST_INTEGERS if (numbers == numbers.floor()).all() else MOST_FRACTIONS)
        padded = values.dtype == pl.String and values.str.contains(PADDED).any()
        how = DEFAULT_BINS if many and mostly_numbers and not padded else 0
    if how and len(words):
        remedy = f"Make it a number or a blank, or keep every value as a label with --bins '{name}=0'"
        raise RegorlError(f"column {name!r} is to be binned as numbers, but it holds {words[0]!r}. {remedy}")
    return how


def draw(ids: Hashes, values: Floats) -> pl.DataFrame:
    """The finite values, each with a lot that depends only on the value and its episode."""
    lots = scramble(scramble(ids, 3) ^ (values + 0.0).view(np.uint64), 4)
    return pl.DataFrame({"lot": lots, "value": values}).filter(np.isfinite(values))


def lowest(kept: pl.DataFrame, more: pl.DataFrame, rows: int = SAMPLE_ROWS) -> pl.DataFrame:
    """The draws with the lowest lots so far, which do not depend on the order of the log's rows."""
    both = kept.vstack(more.filter(pl.col("lot") < kept["lot"].max()) if len(kept) == rows else more)
    if len(both) <= rows:
        return both
    return both[np.argpartition(both["lot"].to_numpy(), rows)[:rows]]


def quantile_cuts(values: Floats, count: int) -> list[float]:
    """Cuts that share the values out as evenly as their ties allow, each as round as its gap allows."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < 2:
        return []
    below = np.cumsum(counts)[:-1]
    gaps = {int(np.abs(below - len(values) * part / count).argmin()) for part in range(1, count)}
    return [_roundest(float(distinct[gap]), float(distinct[gap + 1])) for gap in sorted(gaps)]


def _roundest(low: float, high: float) -> float:
    rounded = (float(f"{low / 2 + high / 2:.{digits}g}") for digits in range(1, 17))
    return next((cut for cut in rounded if low < cut <= high and (cut % 1 == 0 or high - low != 1)), high)


def binned(name: str, cuts: Sequence[float], blank: bool) -> Column:
    edges = [spelling(cut) for cut in cuts]
    ranges = [f"under {edges[0]}", *(f"{a} to {b}" for a, b in pairwise(edges)), f"{edges[-1]} or more"]
    return Column(name, (*ranges, *[None] * blank), tuple(cuts))
