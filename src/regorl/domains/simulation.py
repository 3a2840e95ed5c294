"""Processes with numbers in them, whose values come from rollouts and not from tables."""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from regorl.domains.values import Actor
from regorl.errors import RegorlError
from regorl.log.episodes import Log
from regorl.support.arrays import Floats, Ints

if TYPE_CHECKING:
    import polars

BLOCK = 1_000  # episodes that are drawn together
ROLLOUTS = 2_000


class Turn(NamedTuple):
    """What n episodes show before an action, and what the two known policies would do."""

    seen: dict[str, Any]  # [n] for each observation and context column
    logging: Any  # [actions] or [n, actions] probabilities
    reference: Any  # [n] actions


class Paid(NamedTuple):
    reward: Floats
    terminated: Any = False


# Given n and a source of luck, it yields a Turn, is sent the actions, yields what they Paid, and so on.
type Script = Generator[Any, Any]
type Decide = Callable[[Turn, Paid | None], Ints]


@dataclass(frozen=True, eq=False, repr=False)
class Simulation:
    """The reference policy knows the process but sees only the history. It need not be the optimum."""

    script: Callable[[int, np.random.Generator], Script]
    actions: tuple[str, ...]
    horizon: int
    observation: tuple[str, ...] = ()
    context: tuple[str, ...] = ()
    name: str = "simulation"

    def simulate(self, episodes: int, seed: int = 0, *, probabilities: bool = False) -> Log:
        """Logged episodes. With one seed, a longer log starts with the shorter one."""
        import polars as pl

        from regorl.log.read import read_log

        table = pl.concat(self.tables(episodes, seed, probabilities=probabilities))
        return read_log(table, observation=self.observation, context=self.context)

    def tables(
        self, episodes: int, seed: int = 0, *, probabilities: bool = False
    ) -> Iterator["polars.DataFrame"]:  # noqa: UP037
        """The same as rows, a block of episodes at a time."""
        import polars as pl

        if episodes < 1 or seed < 0:
            raise RegorlError(f"a log needs at least 1 episode and a seed from 0, not {episodes} and {seed}")
        for first in range(0, episodes, BLOCK):
            luck, dice = np.random.default_rng([0, seed, first]).spawn(2)
            rows, numbers = [], np.arange(BLOCK)
            steps = self._play(BLOCK, luck, self._logging(BLOCK, dice))
            for step, (turn, taken, paid, running) in enumerate(steps):
                columns = {"episode": first + numbers, "step": step, **turn.seen}
                columns |= {"action": np.array(self.actions)[taken], **paid._asdict()}
                if probabilities:
                    chances = np.broadcast_to(turn.logging, (BLOCK, len(self.actions)))
                    columns["probability"] = chances[numbers, taken]
                rows.append(pl.DataFrame(columns).filter(running & (first + numbers < episodes)))
            yield pl.concat(rows).sort("episode", "step")

    def returns(self, model: Actor | None, episodes: int = ROLLOUTS, seed: int = 0) -> Floats:
        """Of a model, or of the logging policy. With one seed all meet the same luck, which no log has."""
        dice = np.random.default_rng([2, seed])
        decide = self._logging(episodes, dice) if model is None else self._acting(model, episodes)
        return self._returns(decide, episodes, seed)

    @cached_property
    def logged(self) -> float:
        return float(self.returns(None).mean())

    @cached_property
    def reference(self) -> float:
        return self.reference_on(ROLLOUTS, seed=0)

    def reference_on(self, episodes: int, seed: int) -> float:
        return float(self._returns(lambda turn, _: turn.reference, episodes, seed).mean())

    def value(self, model: Actor) -> float:
        return float(self.returns(model).mean())

    def score(self, model: Actor) -> float:
        """0 at the logging policy's value and 1 at the reference's."""
        return self.score_of(self.value(model))

    def score_of(self, value: float) -> float:
        return (value - self.logged) / (self.reference - self.logged)

    def _play(
        self, n: int, luck: np.random.Generator, decide: Decide
    ) -> Iterator[tuple[Turn, Ints, Paid, Any]]:
        script, running, paid = self.script(n, luck), np.ones(n, bool), None
        for _ in range(self.horizon):
            turn = next(script)
            taken = np.asarray(decide(turn, paid), np.int64)
            paid = script.send(taken)
            paid = Paid(paid.reward.round(2), paid.terminated & running)
            yield turn, taken, paid, running
            running = running & ~paid.terminated

    def _returns(self, decide: Decide, n: int, seed: int) -> Floats:
        steps = self._play(n, np.random.default_rng([1, seed]), decide)
        return np.sum([paid.reward * running for *_, paid, running in steps], axis=0)

    def _logging(self, n: int, dice: np.random.Generator) -> Decide:
        return lambda turn, _: (turn.logging / dice.exponential(size=(n, len(self.actions)))).argmax(axis=1)

    def _acting(self, model: Actor, n: int) -> Decide:
        states: list[Any] = []
        advised: list[Any] = []
        step = 0

        def decide(turn: Turn, paid: Paid | None) -> Ints:
            nonlocal states, advised, step
            seen, contexts = (_rows(turn, names, n) for names in (self.observation, self.context))
            if paid is None:
                states = list(map(model.start, seen, *[contexts] * bool(self.context), strict=True))
            else:
                states = list(map(model.advance, states, advised, paid.reward.tolist(), seen, strict=True))
            advised, step = [model.act(state, step) for state in states], step + 1
            for label in set(advised) - set(self.actions):
                raise RegorlError(f"the model chose {label!r}, which is not an action of {self.name}")
            return np.array(list(map(self.actions.index, advised)))

        return decide

    def __repr__(self) -> str:
        return f"<Simulation {self.name}, horizon {self.horizon}>"


def _rows(turn: Turn, names: Sequence[str], n: int) -> list[Any]:
    """Each episode's values, as an agent takes them."""
    columns = [turn.seen[name].tolist() for name in names] or [[None] * n]
    return columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))
