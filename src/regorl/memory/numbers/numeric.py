"""What every numeric kind of memory offers."""

from collections.abc import Sequence
from math import log
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct

from regorl.log.labels import MISSING
from regorl.memory.events import Event, before, column_of, is_after
from regorl.memory.numbers.signals import Signal
from regorl.memory.steps import Steps
from regorl.memory.words import Words
from regorl.support.arrays import Floats, Ints

type Decay = Annotated[float, Meta(ge=0, le=1)]
DECAYS = (
    0.0,
    0.2,
    0.3,
    0.4,
    0.5,
    0.6,
    0.65,
    0.7,
    0.75,
    0.8,
    0.85,
    0.88,
    0.9,
    0.93,
    0.95,
    0.97,
    0.98,
    0.99,
    1.0,
)


class History(Event):
    """For every step of a batch, the event that led to it. An episode's first is the one that opens it."""

    def __init__(self, steps: Steps) -> None:
        super().__init__()
        self.steps, self.times = steps, steps.episodes.times

    def __missing__(self, field: int) -> Ints:
        if is_after(field):
            return self.steps[before(column_of(field))]
        return self.setdefault(field, self.earlier(self.steps[field], 1, MISSING))

    def number(self, field: int) -> Floats:
        if is_after(field):
            return self.steps.number(before(column_of(field)))
        if field not in self.numbers:
            self.numbers[field] = self.earlier(self.steps.number(field), 1, np.nan)
        return self.numbers[field]

    def earlier(self, values: Any, ago: int, prior: Any) -> Any:
        """The values from some steps ago, or `prior` if that was before the episode."""
        return np.where(self.times >= ago, np.roll(values, ago), prior)

    def scan(self, kept: Any, added: Any, start: float) -> Floats:
        """xₜ = keptₜ·xₜ₋₁ + addedₜ within each episode, from `start`."""
        from regorl.memory.follow import linear_scan  # Numba, which acting does without

        return linear_scan(np.full(len(self.times), kept, float), np.asarray(added, float), start, self.times)


class Numeric(Struct, frozen=True, dict=True, cache_hash=True, tag_field="kind", forbid_unknown_fields=True):
    """Memory that holds `width` numbers. The first `shown` may predict, and the rest serve the update.

    Updates are plain arithmetic, so they serve one episode's floats and many episodes' arrays alike.
    """

    @property
    def width(self) -> int:
        return 1

    @property
    def shown(self) -> int:
        return 1

    @property
    def signals(self) -> tuple[Signal, ...]:
        """What it remembers, then what gates that."""
        raise NotImplementedError

    @property
    def reads(self) -> tuple[int, ...]:
        return tuple(sorted({signal.field for signal in self.signals}))

    def start(self, opening: Event) -> Sequence[Any]:
        return self.advance((0.0,) * self.width, opening)

    def advance(self, held: Sequence[Any], event: Event) -> Sequence[Any]:
        raise NotImplementedError

    def unroll(self, history: History) -> Sequence[Any]:
        """[width, steps] What `start` and `advance` give at every step, without a loop over time."""
        raise NotImplementedError

    def unroll_shown(self, history: History) -> Sequence[Any]:
        """[shown, steps] The same for the numbers that may predict."""
        return self.unroll(history)[: self.shown]

    def shifted(self, by: int) -> Any:
        """The same memory, reaching a notch further back (1) or less far (-1), if it can."""
        return self

    def name(self, words: Words, slot: int = 0) -> str:
        """A noun for one of its numbers."""
        raise NotImplementedError

    def flag(self, words: Words, holds: bool, slot: int = 0) -> str | None:
        """If that number is 0 or 1: a clause which says that it is 1, or that it is not."""
        return None

    def upkeep(self, words: Words) -> str:
        """A sentence on how to keep it by hand, if its name leaves that open."""
        return ""


def next_decay(decay: float, by: int) -> float:
    return DECAYS[min(max(DECAYS.index(decay) + by, 0), len(DECAYS) - 1)]


def fading(decay: float) -> str:
    return f"It fades {halving(decay)} (decay {decay:g})." if decay < 1 else ""


def halving(decay: float) -> str:
    steps = log(0.5) / log(decay) if 0 < decay < 1 else 0
    return f"by half in {steps:.{0 if steps >= 2.5 else 1}f} steps" if steps > 1 else "by half within a step"
