"""What every kind of source is opened as: a header, and pieces that can be read one at a time."""

import bz2
import gzip
import lzma
import re
from collections.abc import Callable, Sequence, Set
from compression import zstd
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import polars as pl

from regorl.errors import RegorlError

PIECE_ROWS, PIECE_CELLS = 400_000, 4_000_000
COMPRESSED: dict[str, Callable[..., Any]] = {
    ".gz": partial(gzip.open, compresslevel=3),
    ".zst": zstd.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
# Text that a spreadsheet would run as a formula. In delimited files an apostrophe goes before it.
FORMULA = r"'*[=+\-@][\s\S]"


class RowError(RegorlError):
    """A fault in one row, which is not yet named. Its arguments are the row's position and the complaint.

    A third names the choice, such as "dates", that would settle how the row is read.
    """

    def at(self, place: str) -> RegorlError:
        _, complaint, *choice = self.args
        if not choice:
            return RegorlError(f"{place}: {complaint}")
        doubt = Doubt(f"{place}: {complaint}")
        (doubt.choice,) = choice
        return doubt


class Doubt(RegorlError):
    """A cell can be read in two ways."""

    choice: str


# A picklable function that reads consecutive rows of a table, with the columns in the header's order.
type Piece = Callable[[], pl.LazyFrame]


@dataclass(frozen=True)
class Table:
    """One file or data frame."""

    name: str
    header: Sequence[str]
    pieces: Sequence[Piece]
    first_row: int = 1  # the number under which the user's own tools show the first row of data
    on_disk: bool = False  # whether a piece can be forgotten and read again
    separator: str = ""  # of delimited text
    decimal_comma: bool = False  # presumed, from the separator and the first rows
    decimal: str | None = None  # this and `dates` are the choices of `Roles`
    dates: str | None = None
    file: str = ""  # its path within the folder that all the log's files share
    code_page: bool = False  # whether its text was presumed to be Western European
    places: Callable[[int], str] | None = None  # for rows that were made from other rows

    def place(self, row: int) -> str:
        """Where the user finds the row at this position."""
        return self.places(row) if self.places else f"{self.name}, row {self.first_row + row}"


def suffix_of(path: Path) -> str:
    """That of the format, before any for compression."""
    return (path.with_suffix("") if path.suffix.lower() in COMPRESSED else path).suffix.lower()


def sliced(frame: pl.DataFrame | pl.LazyFrame, rows: int) -> list[Piece]:
    each = min(PIECE_ROWS, PIECE_CELLS // max(len(frame.collect_schema()), 1) + 1)
    return [frame.slice(start, each).lazy for start in range(0, rows, each)]


@lru_cache(2**14)
def loosely(name: str) -> str:
    """A column's name without regard to case, or to how its words are joined."""
    return re.sub(r"[\s_-]+", "", name).casefold()


def free_name(name: str, taken: Sequence[str]) -> str:
    while loosely(name) in map(loosely, taken):
        name += "'"
    return name


def find_header(rows: Sequence[Sequence[str | None]], wanted: Set[str]) -> tuple[tuple[int, int], int]:
    """The header among a table's first rows, under any title: how well it fits, and its index."""
    filled = [[cell for cell in row if cell and cell.strip()] for row in rows]
    widest = max(map(len, filled), default=0)
    if not widest:
        return (0, 0), 0
    named = [len(wanted & set(map(loosely, row))) for row in filled]
    best = max(range(len(rows)), key=lambda i: (named[i] > 1 and named[i], 2 * len(filled[i]) > widest))
    return (named[best], len(filled[best])), best
