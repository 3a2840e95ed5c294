"""A number from some steps back."""

from collections.abc import Sequence
from copy import replace
from typing import Annotated, Any

from msgspec import Meta

from regorl.memory.events import Event, is_after
from regorl.memory.numbers.numeric import History, Numeric
from regorl.memory.numbers.signals import Differs, Is, Known, Signal
from regorl.memory.words import Words
from regorl.support.text import counted

MAX_BACK = 128


class Delay(Numeric, frozen=True, tag="delay"):
    """The signal of the step `back` steps ago, or `prior` early in an episode. It holds those since, too."""

    signal: Signal
    back: Annotated[int, Meta(ge=1, le=MAX_BACK)]
    prior: float = 0.0

    @property
    def width(self) -> int:
        return self.back

    @property
    def signals(self) -> tuple[Signal, ...]:
        return (self.signal,)

    def start(self, opening: Event) -> Sequence[Any]:
        return self.advance((self.prior,) * self.back, opening)

    def advance(self, held: Sequence[Any], event: Event) -> Sequence[Any]:
        return (*held[1:], self.signal(event))

    def unroll(self, history: History) -> Sequence[Any]:
        signal = self.signal(history)
        return [history.earlier(signal, ago, self.prior) for ago in reversed(range(self.back))]

    def unroll_shown(self, history: History) -> Sequence[Any]:
        return (history.earlier(self.signal(history), self.back - 1, self.prior),)

    def shifted(self, by: int) -> Delay:
        return replace(self, back=min(max(self.back + by, 1), MAX_BACK))

    def name(self, words: Words, slot: int = 0) -> str:
        return f"{'whether' if self.signal.is_flag else 'the'} {self.signal.name(words)} {self._ago}"

    def flag(self, words: Words, holds: bool, slot: int = 0) -> str | None:
        if isinstance(self.signal, Is | Differs | Known):
            return f"{self.signal.name(words, holds)} {self._ago}"
        return None

    @property
    def _ago(self) -> str:
        # An observation arrives after the step, so the latest one is the present.
        return f"{counted(self.back - is_after(self.signal.field), 'step')} back"
