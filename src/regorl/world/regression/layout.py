"""Where each number lies in the state of a regression world."""

from collections.abc import Sequence
from copy import replace
from functools import cached_property
from typing import Any

import numpy as np
from msgspec.structs import astuple

from regorl.memory.numbers import Memory
from regorl.memory.numbers.numeric import Numeric
from regorl.memory.numbers.signals import Is
from regorl.world.regression.law import Regression
from regorl.world.regression.terms import Own, memories_of, variables_of

_UNLIKE = object()


class Layout:
    """A state is a vector: the constant 1, what each memory holds, then each regression's filter."""

    def __init__(self, regressions: Sequence[Regression], actions: int) -> None:
        self.actions, self.size = actions, 1
        self._terms = [term for regression in regressions for term in regression.terms]
        memories = memories_of(self._terms)
        self.places: dict[Memory, slice] = {memory: self._claim(memory.width) for memory in memories}
        self.remembered = self.size  # the slots that depend on no fitted number
        self.filters = {r: self._claim(len(r.people.start(actions))) for r in regressions if r.people}

    @cached_property
    def batches(self) -> list[tuple[Memory, Any]]:
        """Each memory and its slots. The actions' own memories advance as one, on slots [width, actions]."""
        batches, left = [], dict(self.places)
        for own in variables_of(self._terms):
            if (
                isinstance(own, Own)
                and len({*own.memories}) > 1
                and (merged := _merged(own.memories)) is not _UNLIKE
            ):
                starts = [self.places[memory].start for memory in own.memories]
                batches.append((merged, np.add.outer(range(merged.width), starts)))
                left = {memory: place for memory, place in left.items() if place.start not in starts}
        return [*batches, *left.items()]

    def estimates(self, regression: Regression, action: int) -> list[int]:
        """The slots that add to a regression's prediction: the person's level, and the action's effect."""
        if not regression.people:
            return []
        level = self.filters[regression].start
        return [level, level + 2 + 2 * action] if regression.people.effect.variance else [level]

    def _claim(self, width: int) -> slice:
        self.size += width
        return slice(self.size - width, self.size)


def _merged(parts: Sequence[Any]) -> Any:
    """One for several that differ only in a label's code, which becomes a column of codes."""
    first = parts[0]
    if all(part == first for part in parts):
        return first
    if all(isinstance(part, Is) for part in parts) and len({part.field for part in parts}) == 1:
        return replace(first, code=np.array([[part.code] for part in parts]))
    if not all(isinstance(part, Numeric) and type(part) is type(first) for part in parts):
        return _UNLIKE
    fields = [_merged(each) for each in zip(*map(astuple, parts), strict=True)]
    return _UNLIKE if any(field is _UNLIKE for field in fields) else type(first)(*fields)
