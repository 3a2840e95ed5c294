"""Means that favour recent steps."""

from collections.abc import Sequence
from copy import replace
from typing import Any

import numpy as np

from regorl.memory.events import Event
from regorl.memory.numbers.numeric import Decay, History, Numeric, halving, next_decay
from regorl.memory.numbers.signals import Flag, Is, Signal, subject
from regorl.memory.words import Words


class FadingMean(Numeric, frozen=True, tag="fading mean"):
    """w ← decay·w + 1, m ← m + (signal − m) / w, on the steps where `when` fires.

    It starts at `prior`, with the weight of one step. With a decay of 0 it is the last such value.
    """

    signal: Signal
    decay: Decay
    when: Flag | None
    prior: float

    @property
    def width(self) -> int:
        return 2

    @property
    def signals(self) -> tuple[Signal, ...]:
        return (self.signal, self.when) if self.when else (self.signal,)

    def start(self, opening: Event) -> Sequence[Any]:
        return self.advance((self.prior, 1.0), opening)

    def advance(self, held: Sequence[Any], event: Event) -> Sequence[Any]:
        (mean, weight), fires = held, self.when(event) if self.when else 1.0
        weight = weight + fires * (1 - (1 - self.decay) * weight)
        return mean + fires * (self.signal(event) - mean) / weight, weight

    def unroll(self, history: History, among: Any = True) -> Sequence[Any]:
        fires = among * (self.when(history) if self.when else np.ones(len(history.times)))
        kept = 1 - fires * (1 - self.decay)
        weight = history.scan(kept, fires, 1.0)
        return history.scan(kept, fires * self.signal(history), self.prior) / weight, weight

    def shifted(self, by: int) -> FadingMean:
        return replace(self, decay=next_decay(self.decay, by))

    def name(self, words: Words, slot: int = 0) -> str:
        when = f" after {subject(self.when, words)}" if isinstance(self.when, Is) else ""
        kind = "recent " * (self.decay < 1) + ("share" if self.signal.is_flag else "mean")
        return f"the {kind} of {subject(self.signal, words)}{when}"

    def upkeep(self, words: Words) -> str:
        start = f"It starts at {self.prior:z.3g}"
        return (
            f"{start}, and a value's weight fades {halving(self.decay)}." if self.decay < 1 else f"{start}."
        )
