"""The user's labels and their integer codes."""

from bisect import bisect_right
from functools import cached_property
from math import isfinite
from numbers import Real
from typing import Any

from msgspec import Struct

from regorl.errors import RegorlError

Label = int | str | None  # None is the blank observation
UNKNOWN = -1  # the code of a value that was not logged, or that the vocabulary lacks


def spelling(value: Any) -> str | None:
    """The text by which a value is looked up, so that 3, 3.0 and "3" find the same label."""
    if isinstance(value, str):
        return value or None
    if isinstance(value, Real) and not isinstance(value, bool):
        if value != value:
            return None
        if isfinite(value) and value == int(value):  # type: ignore[call-overload]
            return str(int(value))  # type: ignore[call-overload]
    return None if value is None else str(value)


class Column(Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    """One column's labels. A label's code is its position.

    A binned column has `cuts`: code i is the range from cut i - 1 (included) to cut i, its label names
    that range, and a blank label, if any, comes after the ranges.
    """

    name: str
    labels: tuple[Label, ...]
    cuts: tuple[float, ...] = ()

    @cached_property
    def _codes(self) -> dict[str | None, int]:
        return {spelling(label): code for code, label in enumerate(self.labels)}

    def code(self, value: Any) -> int:
        text = spelling(value)
        if self.cuts and text is not None and text not in self._codes:
            try:
                return bisect_right(self.cuts, float(text))
            except ValueError:
                return UNKNOWN
        return self._codes.get(text, UNKNOWN)


class Vocabulary(Struct, frozen=True, forbid_unknown_fields=True):
    """The labels of a log, or of the log that a model was learned from."""

    action: Column
    observation: tuple[Column, ...]
    context: tuple[Column, ...] = ()

    @property
    def columns(self) -> tuple[Column, ...]:
        """All that the agent sees. A context is an observation column that never changes."""
        return self.observation + self.context


def encode(columns: tuple[Column, ...], value: Any) -> tuple[int, ...]:
    """The codes of an observation or a context: a label, or for several columns a tuple or a dict."""
    if isinstance(value, dict):
        value = [value[column.name] for column in columns if column.name in value]
    elif value is None:
        value = [None] * len(columns)
    elif isinstance(value, str) or not hasattr(value, "__len__"):
        value = [value]
    if len(value) != len(columns):
        names = ", ".join(repr(column.name) for column in columns) or "none"
        raise RegorlError(f"expected one value for each column ({names}), but got {len(value)}")
    return tuple(column.code(part) for column, part in zip(columns, value, strict=True))
