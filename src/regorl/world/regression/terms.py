"""The terms of a regression: products of factors, each a line, hinge, step or match in a sum of variables.

Hinges follow Friedman (1991), "Multivariate adaptive regression splines", and hinges on a sum follow
Breiman (1993), "Hinging hyperplanes". A step in an indicator gives "is" or "is not".
"""

from collections.abc import Callable, Iterable
from copy import replace
from operator import mul
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from msgspec import Meta, Struct

from regorl.memory.events import ACTION, Event
from regorl.memory.numbers import Belief, FadingSum, Memory

MAX_FACTORS = 3
type Read = Callable[[Memory], Any]  # the numbers that a memory holds, [width, ...]


class _Variable(Struct, frozen=True, cache_hash=True, tag_field="kind", forbid_unknown_fields=True):
    """A number for each action under consideration. For a given action it is linear in what memory holds."""


class Held(_Variable, frozen=True, tag="held"):
    """What a memory holds, whatever the action."""

    memory: Memory
    slot: Annotated[int, Meta(ge=0)] = 0

    @property
    def memories(self) -> tuple[Memory, ...]:
        return (self.memory,)

    def value(self, read: Read, action: Any) -> Any:
        return read(self.memory)[self.slot]

    def shifted(self, by: int) -> Held:
        return replace(self, memory=self.memory.shifted(by))


class Chosen(_Variable, frozen=True, tag="chosen"):
    """The action itself: 1 for one action and 0 for the rest, or the amounts in the actions' labels."""

    amounts: tuple[float, ...]  # [actions]

    @property
    def memories(self) -> tuple[Memory, ...]:
        return ()

    def value(self, read: Read, action: Any) -> Any:
        return np.take(self.amounts, action)

    def shifted(self, by: int) -> Chosen:
        return self


class Own(_Variable, frozen=True, tag="own"):
    """The action's own memory, such as how often it was taken. One coefficient serves all actions."""

    memories: tuple[Memory, ...]  # [actions]

    def value(self, read: Read, action: Any) -> Any:
        return sum((action == own) * read(memory)[0] for own, memory in enumerate(self.memories))

    def shifted(self, by: int) -> Own:
        return Own(tuple(memory.shifted(by) for memory in self.memories))


class Ahead(_Variable, frozen=True, tag="ahead"):
    """A fading sum of actions as it will be after this one, such as a drug's level after the dose."""

    memory: FadingSum

    @property
    def memories(self) -> tuple[Memory, ...]:
        return (self.memory,)

    def value(self, read: Read, action: Any) -> Any:
        return self.memory.advance(read(self.memory), Event({ACTION: action}))[0]

    def shifted(self, by: int) -> Ahead:
        return replace(self, memory=self.memory.shifted(by))


class Expected(_Variable, frozen=True, tag="expected"):
    """What a belief over hidden stages leads one to expect of the action."""

    memory: Belief
    means: tuple[tuple[float, ...], ...]  # [stages, actions]

    @property
    def memories(self) -> tuple[Memory, ...]:
        return (self.memory,)

    def value(self, read: Read, action: Any) -> Any:
        return sum(map(mul, read(self.memory), np.array(self.means)[:, action], strict=True))

    def shifted(self, by: int) -> Expected:
        return self


type Variable = Held | Chosen | Own | Ahead | Expected


class Factor(Struct, frozen=True, cache_hash=True, forbid_unknown_fields=True):
    """With u = Σ weight·variable + offset: a line is u, a hinge max(u, 0), and a step 1 where u > 0.

    A match is 1 where u rounds to 0, as when the action names a remembered number.
    """

    inputs: tuple[tuple[Variable, float], ...]
    offset: float
    shape: Literal["line", "hinge", "step", "match"] = "line"

    def inner(self, value: Callable[[Variable], Any]) -> Any:
        total = self.offset
        for variable, weight in self.inputs:
            total = total + (value(variable) if weight == 1 else weight * value(variable))
        return total

    def value(self, value: Callable[[Variable], Any]) -> Any:
        return self.shaped(self.inner(value))

    def shaped(self, inner: Any) -> Any:
        if self.shape == "line":
            return inner
        if self.shape == "match":
            return 1.0 * (abs(inner) < 0.5)
        return np.maximum(inner, 0) if self.shape == "hinge" else 1.0 * (inner > 0)


type Term = Annotated[tuple[Factor, ...], Meta(max_length=MAX_FACTORS)]  # the empty product is the intercept


class Adjustment(NamedTuple):
    """The terms that an assessment adds to a world's own."""

    effects: tuple[Term, ...]  # of actions, now or earlier, that the world may have missed
    controls: tuple[Term, ...]  # every column, unbinned
    chooser: tuple[Term, ...]  # whatever else the logging policy may have gone by


def variables_of(terms: Iterable[Term]) -> list[Variable]:
    return list(dict.fromkeys(variable for term in terms for factor in term for variable, _ in factor.inputs))


def memories_of(terms: Iterable[Term]) -> list[Memory]:
    return list(dict.fromkeys(memory for variable in variables_of(terms) for memory in variable.memories))
