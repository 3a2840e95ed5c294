"""A mean kept apart for each label of a column, such as what an answer has paid on this very question."""

from collections.abc import Sequence
from copy import replace
from operator import mul
from typing import Annotated, Any

from msgspec import Meta

from regorl.memory.events import Event
from regorl.memory.numbers.fading_mean import FadingMean
from regorl.memory.numbers.numeric import History, Numeric
from regorl.memory.numbers.signals import Coded, Signal
from regorl.memory.words import Words


class PerLabel(Numeric, frozen=True, tag="per label"):
    """The mean for the label that shows now. It also holds that label, and each label's mean and weight.

    A step counts toward the label that showed before it. A label that the log lacked keeps the prior.
    """

    mean: FadingMean
    key: Coded
    labels: Annotated[int, Meta(ge=1, le=1_000)]

    @property
    def width(self) -> int:
        return 2 + 2 * self.labels

    @property
    def signals(self) -> tuple[Signal, ...]:
        return (*self.mean.signals, self.key)

    def start(self, opening: Event) -> Sequence[Any]:
        return self._held([self.mean.prior, 1.0] * self.labels, opening)

    def advance(self, held: Sequence[Any], event: Event) -> Sequence[Any]:
        showed = [1.0 * (held[1] == code) for code in range(self.labels)]
        mean, weight = (sum(map(mul, showed, held[first::2], strict=True)) for first in (2, 3))
        own = mean, weight + (1 - sum(showed))  # where no known label showed, any weight but 0 will do
        moves = [new - old for new, old in zip(self.mean.advance(own, event), own, strict=True)]
        means = [old + showed[slot // 2] * moves[slot % 2] for slot, old in enumerate(held[2:])]
        return self._held(means, event)

    def unroll(self, history: History) -> Sequence[Any]:
        showed = history.earlier(self.key(history), 1, -1)
        each = (self.mean.unroll(history, among=showed == code) for code in range(self.labels))
        return self._held([held for own in each for held in own], history)

    def shifted(self, by: int) -> PerLabel:
        return replace(self, mean=self.mean.shifted(by))

    def name(self, words: Words, slot: int = 0) -> str:
        return f"{self.mean.name(words)} with the present {self.key.name(words)}"

    def upkeep(self, words: Words) -> str:
        return self.mean.upkeep(words)

    def _held(self, means: list[Any], event: Event) -> list[Any]:
        key, prior = self.key(event), self.mean.prior
        shown = prior + sum((key == code) * (mean - prior) for code, mean in enumerate(means[::2]))
        return [shown, 1.0 * key, *means]
