"""Reading a column of any type as labels, numbers, flags or ids. Most work is done on its distinct values.

A column comes named as a message shows it, in quotes. Polars would take a bare ^x$ for a pattern.
"""

import json
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from regorl.errors import RegorlError
from regorl.log.decimals import plainly, respelled
from regorl.log.labels import NOT_MEASURED, WHOLE
from regorl.log.table import FORMULA, RowError, Table
from regorl.support.arrays import Flags, Floats, Hashes, Ints, offsets_of, ranges, scramble

_TRUE, _FALSE = ("true", "t", "yes", "y", "1", "1.0"), ("false", "f", "no", "n", "0", "0.0", "", "na")
_GAPS = sorted(NOT_MEASURED)


def refuse(faulty: Flags, complaint: str | Callable[[int], str], rows: Ints | None = None) -> None:
    """Raise for the first faulty row, if there is one."""
    if faulty.any():
        found = np.flatnonzero(faulty)
        first = int(found[0] if rows is None else found[rows[found].argmin()])
        text = complaint if isinstance(complaint, str) else complaint(first)
        raise RowError(first if rows is None else int(rows[first]), text)


def narrow(values: Ints) -> Ints:
    """The same integers in the smallest signed type."""
    return values.astype(np.min_scalar_type(min(int(values.min(initial=0)), -1 - int(values.max(initial=0)))))


def as_text(column: pl.Series, table: Table) -> pl.Series:
    """Each value as it would stand in a clean CSV file, or null for a blank."""
    if column.dtype.is_nested() or column.dtype == pl.Object:
        raise RegorlError(f"column {column.name} holds {column.dtype} values. Give each part its own column")
    column = _in_common_type(column)
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).replace("-0.0", "0.0")
    text = column.cast(pl.String).str.strip_chars()
    if text.str.contains(r"[^[:ascii:]]").any():
        text = text.str.normalize("NFC")
    if table.separator and text.str.starts_with("'").any():
        text = text.str.replace(f"^'({FORMULA})", "$1")
    return text.replace({"": None, "-0.0": "0.0"})


def _in_common_type(column: pl.Series) -> pl.Series:
    """A duration as seconds, and bytes that are no text, such as a UUID, as hexadecimal digits."""
    if isinstance(column.dtype, pl.BaseExtension):
        column = column.ext.storage()
    if column.dtype == pl.Duration:
        return column.dt.total_seconds(fractional=True)
    if column.dtype == pl.Binary:
        try:
            return column.cast(pl.String)
        except pl.exceptions.PolarsError:
            return column.bin.encode("hex").str.replace(
                r"^(.{8})(.{4})(.{4})(.{4})(.{12})$", "$1-$2-$3-$4-$5"
            )
    return column


def categories(column: pl.Series, table: Table) -> tuple[Ints, pl.Series]:
    """A code for each row, and the text of each code."""
    whole = column.dtype.is_integer() and not column.has_nulls()
    if whole and (integers := column.to_numpy()).min() >= 0 and integers.max() < 2**15:
        present = np.bincount(integers := integers.astype(np.intp, copy=False)) > 0
        values = pl.Series(column.name, np.flatnonzero(present)).cast(pl.String)
        return narrow(np.cumsum(present) - 1).take(integers), values
    if column.dtype.is_float():  # spelling each distinct number once is much quicker
        values = (column := column.fill_nan(None)).unique().sort()
        return narrow(values.search_sorted(column, "left").to_numpy()), as_text(values, table)
    if column.dtype != pl.String:
        is_text = column.dtype in (pl.Categorical, pl.Enum)
        column = column.cast(pl.String) if is_text else as_text(column, table)
    pool = pl.Categories.random()
    coded = column.cast(pl.Categorical(pool))
    values, physical = pool.to_series().alias(column.name), coded.to_physical()
    if column.has_nulls():
        values, physical = values.extend_constant(None, 1), physical.fill_null(len(values))
    return physical.to_numpy().astype(np.min_scalar_type(-len(values))), as_text(values, table)


def lists_as_text(column: pl.Series) -> pl.Series:
    """A column of lists as JSON text; any other column as it is."""
    if column.dtype not in (pl.List, pl.Array):
        return column
    joined = column.cast(pl.List(pl.String)).list.join("\x1f")
    texts = {text: json.dumps(text.split("\x1f") if text else []) for text in joined.drop_nulls().unique()}
    return joined.replace(texts)


def numbers(column: pl.Series, table: Table) -> Floats:
    """The column's numbers, with NaN for a blank or a gap such as NA. Any other text is refused."""
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        return column.cast(pl.Float64).to_numpy(writable=True)
    if column.dtype == pl.String and (parsed := plainly(column, table)) is not None:
        return parsed.to_numpy(writable=True)
    codes, text = categories(column, table)
    words = text.str.to_lowercase()
    text = words.replace_strict({"true": "1", "false": "0"}, default=text).set(words.is_in(_GAPS), None)
    if (parsed := plainly(text, table)) is None:
        plain, doubtful = respelled(text, table)
        parsed = plain.cast(pl.Float64, strict=False)
        mark = f" with a decimal {table.decimal} (--decimal)" if table.decimal else ""
        problem = f"which is not a number like the others{mark}. Write it plainly, like 1234.5"
        refuse(
            (parsed.is_null() & text.is_not_null()).to_numpy()[codes],
            lambda row: f"column {column.name} holds {text[int(codes[row])]!r}, {problem}",
        )
        refuse_doubtful(doubtful, codes, text)
    return parsed.to_numpy()[codes]


def refuse_doubtful(doubtful: Flags, codes: Ints, text: pl.Series) -> None:
    if doubtful.any():
        row = int(doubtful[codes].argmax())
        complaint = (
            f"column {text.name} holds {text[int(codes[row])]!r}, whose mark could be for decimals or "
            'thousands. Pass --decimal point or --decimal comma (in Python, decimal="point" or "comma")'
        )
        raise RowError(row, complaint, "decimal")


def flags(column: pl.Series, table: Table) -> Flags:
    """True or false; a blank is false."""
    if column.dtype == pl.String and ((true := column == "true") | (column == "false")).sum() == len(column):
        column = true
    if column.dtype == pl.Boolean:
        return column.fill_null(False).to_numpy()
    codes, text = categories(column, table)
    words = text.fill_null("").str.to_lowercase().str.replace(r"[.,]0+$", "")
    if not (known := words.is_in(_TRUE + _FALSE)).all():
        holds = f"column {column.name} holds"
        refuse(
            ~known.to_numpy()[codes], lambda row: f"{holds} {text[int(codes[row])]!r}. Write true or false"
        )
    return words.is_in(_TRUE).to_numpy().take(codes)


def identifiers(column: pl.Series, table: Table) -> tuple[pl.Series, Hashes]:
    """Ids as integers, or else as text, and a number for each that depends only on its spelling.

    The number keeps the order of integers, so that a log in the order of its ids needs no sorting.
    """
    integers = column if column.dtype.is_signed_integer() and column.dtype != pl.Int128 else None
    if integers is None and column.dtype == pl.String:
        integers = column.cast(pl.Int64, strict=False)
        integers = integers if integers.cast(pl.String).eq_missing(column).all() else None
    if integers is not None:
        return integers.cast(pl.Int64), ordinals(integers.fill_null(0).to_numpy())
    text = as_text(column, table)
    if table.decimal_comma:
        text = text.str.replace(r"^(-?\d+),(0+)$", "$1.$2")
    integers = text.str.extract(WHOLE).cast(pl.Int64, strict=False)
    hashes = ordinals(integers.fill_null(0).to_numpy())
    if integers.null_count() == text.null_count():
        return integers, hashes
    words = (integers.is_null() & text.is_not_null()).to_numpy()
    hashes[words] = _hash_text(text.filter(words))
    return integers.cast(pl.String).zip_with(integers.is_not_null(), text), hashes


def ordinals(integers: NDArray[Any]) -> Hashes:
    return integers.astype(np.int64).view(np.uint64) ^ np.uint64(2**63)


def _hash_text(text: pl.Series) -> Hashes:
    """The sum of each byte times a fixed random weight for its position. Polars' hash changes by version."""
    sizes = text.str.len_bytes().to_numpy().astype(np.int64)
    content = np.frombuffer(text.str.join("").cast(pl.Binary).item(), np.uint8)
    weights = scramble(np.arange(sizes.max(), dtype=np.uint64), 0)[ranges(np.zeros_like(sizes), sizes)]
    weights *= content
    return scramble(np.add.reduceat(weights, offsets_of(sizes)[:-1]), 1)
