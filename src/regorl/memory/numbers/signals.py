"""Signals: the numbers that numeric memory reads from a step. Each serves one step or an array of steps."""

import re
from bisect import bisect_right
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
from msgspec import Struct

from regorl.log.labels import MISSING
from regorl.memory.events import ACTION, REWARD, Event, column_of
from regorl.memory.steps import Steps
from regorl.memory.words import Words


class _Signal(Struct, frozen=True, dict=True, cache_hash=True, tag_field="kind", forbid_unknown_fields=True):
    is_flag: ClassVar[bool] = True  # whether it is 0 or 1


class Measure(_Signal, frozen=True, tag="measure"):
    """A field's number, held within the logged range. A missing one counts as the `usual`."""

    is_flag = False
    field: int
    low: float
    high: float
    usual: float

    def __call__(self, event: Event) -> Any:
        return bounded(event.number(self.field), self.low, self.high, self.usual)

    def name(self, words: Words) -> str:
        return words.name(self.field)


class Is(_Signal, frozen=True, tag="is"):
    """1 where a field has the label with this code."""

    field: int
    code: int

    def __call__(self, event: Event) -> Any:
        return 1.0 * (event[self.field] == self.code)

    def name(self, words: Words, holds: bool = True) -> str:
        return f"{words.name(self.field)} is {'not ' * (not holds)}{words.label(self.field, self.code)}"


class Differs(_Signal, frozen=True, tag="differs"):
    """1 where a field has a number other than this one."""

    field: int
    number: float

    def __call__(self, event: Event) -> Any:
        return 1.0 * (abs(event.number(self.field) - self.number) > 0)

    def name(self, words: Words, holds: bool = True) -> str:
        return f"{words.name(self.field)} is {'not ' * holds}{self.number:zg}"


class Known(_Signal, frozen=True, tag="known"):
    """1 where a field's number was measured."""

    field: int

    def __call__(self, event: Event) -> Any:
        number = event.number(self.field)
        return 1.0 * (number == number)

    def name(self, words: Words, holds: bool = True) -> str:
        return f"{words.name(self.field)} is {'known' if holds else 'blank'}"


class Amount(_Signal, frozen=True, tag="amount"):
    """The number in the action's label, such as a dose. An unknown action counts as 0."""

    is_flag = False
    amounts: tuple[float, ...]  # [actions]

    @property
    def field(self) -> int:
        return ACTION

    @cached_property
    def _padded(self) -> Any:
        return np.array([*self.amounts, 0.0])

    def __call__(self, event: Event) -> Any:
        action = event[ACTION]
        if isinstance(action, int):
            return self.amounts[action] if 0 <= action < len(self.amounts) else 0.0
        return self._padded[np.minimum(np.maximum(action, -1), len(self.amounts))]

    def name(self, words: Words) -> str:
        """With the unit that the labels share, if any: "dose (mg)"."""
        labels = (words.action(code).strip('"') for code, amount in enumerate(self.amounts) if amount)
        unit, *others = {re.sub(r"[-+]?[\d.,]*\d", "", label).strip() for label in labels} or {""}
        return words.name(ACTION) + f" ({unit})" * bool(unit and not others)


class Coded(_Signal, frozen=True, tag="coded"):
    """A field's code. That of a number follows from it: `codes[i]` from cut i − 1 up to cut i."""

    is_flag = False
    field: int
    cuts: tuple[float, ...] = ()
    codes: tuple[int, ...] = ()  # empty for a label
    blank: int = MISSING

    def __post_init__(self) -> None:
        if self.codes and len(self.codes) != len(self.cuts) + 1:
            raise ValueError("a coded signal needs a code for each range")

    @staticmethod
    def of(steps: Steps, field: int) -> Coded:
        if field == REWARD:
            return Coded(field, steps.rewards.cuts, tuple(range(len(steps.rewards))))
        if field == ACTION or not (column := steps.vocabulary.columns[column_of(field)]).numeric:
            return Coded(field)
        if column.cuts:
            return Coded(field, column.cuts, tuple(range(len(column.cuts) + 1)), column.code(None))
        known = sorted((x, code) for code, x in enumerate(column.label_numbers) if x == x)
        cuts = tuple((low + high) / 2 for (low, _), (high, _) in pairwise(known))
        return Coded(field, cuts, tuple(code for _, code in known), column.code(None))

    def __call__(self, event: Event) -> Any:
        if not self.codes:
            return np.int64(event[self.field])
        if isinstance(number := event.number(self.field), float):
            return self.codes[bisect_right(self.cuts, number)] if number == number else self.blank
        codes = np.take(self.codes, np.searchsorted(self.cuts, number, "right"))
        return np.where(number == number, codes, self.blank)[()]

    def name(self, words: Words) -> str:
        return words.name(self.field)


type Flag = Is | Differs | Known
type Signal = Flag | Measure | Amount | Coded


def bounded(number: Any, low: Any, high: Any, missing: float) -> Any:
    if isinstance(number, float):
        return low if number < low else high if number > high else number if number == number else missing
    held = np.minimum(np.maximum(number, low), high)
    return np.where(blank, missing, held) if (blank := np.isnan(held)).any() else held


def subject(signal: Signal, words: Words) -> str:
    """A signal as something that is counted or added up."""
    if isinstance(signal, Is) and signal.field == ACTION:
        return words.action(signal.code)
    return f"steps where {signal.name(words)}" if signal.is_flag else signal.name(words)


def last_time(flag: Flag, words: Words) -> str:
    if isinstance(flag, Is) and flag.field == ACTION:
        return f"the last {words.action(flag.code)}"
    return f"the last step where {flag.name(words)}"
