"""Logged steps as the rows of a regression."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import batched

import numpy as np

from regorl.log.episodes import Episodes
from regorl.log.labels import Vocabulary
from regorl.memory.events import REWARD, column_of
from regorl.memory.numbers import Latest, Memory
from regorl.memory.numbers.numeric import History
from regorl.memory.rewards import RewardClasses
from regorl.memory.steps import Steps
from regorl.support.arrays import Flags, Floats, Ints, distinct
from regorl.world.regression.terms import Own, Term, Variable
from regorl.world.structure import END

PERIODS = 12
KEPT_FACTORS = 16  # for later terms, while a design is built


class Panel(History):
    """A batch of S steps: what was known before each action, and what followed it."""

    def __init__(self, steps: Steps) -> None:
        super().__init__(steps)
        self.actions, self.rewards = steps.episodes.actions.astype(np.int64), steps.episodes.rewards
        self.choices, self.size = len(steps.vocabulary.action.labels), steps.count
        self._held: dict[Memory, Sequence[Floats]] = {}
        self._own: dict[Own, Floats] = {}
        self._outcomes: dict[int, tuple[Floats, Flags]] = {}

    @cached_property
    def clusters(self) -> list[Ints]:
        """Ways in which steps may share their luck: a group, or a schedule that many episodes followed.

        A schedule may set each step of the episodes with one context, or an action's worth for a period.
        """
        episodes = self.steps.episodes
        groups = np.repeat(np.unique(episodes.groups, return_inverse=True)[1], episodes.lengths)
        contexts = np.repeat(episodes.contexts, episodes.lengths, axis=0).T
        periods = self.times * PERIODS // episodes.lengths.max()
        return [
            groups,
            *(distinct(keys, self.size)[0] for keys in ([self.times, *contexts], [periods, self.actions])),
        ]

    def read(self, memory: Memory) -> Sequence[Floats]:
        """[shown, S] What a memory holds before each action."""
        if isinstance(memory, Latest):  # quick to read again, and there may be hundreds
            return memory.unroll(self)
        if memory not in self._held:
            self._held[memory] = memory.unroll_shown(self)
        return self._held[memory]

    def forget(self) -> None:
        """Free the memories that were read, of which a search reads hundreds."""
        self._held.clear()
        self._own.clear()

    def value(self, variable: Variable) -> Floats:
        """[S] A variable, for the logged action."""
        if not isinstance(variable, Own):
            return variable.value(self.read, self.actions)
        if variable not in self._own:  # kept in place of its memories, of which there is one for each action
            self._own[variable] = variable.value(
                lambda m: self._held.get(m) or m.unroll_shown(self), self.actions
            )
        return self._own[variable]

    def design(self, terms: Sequence[Term]) -> Floats:
        """[terms, S]"""
        return _design(terms, self.value, self.size)

    def columns(self, terms: Sequence[Term]) -> Iterator[Floats]:
        """The same term by term, which takes little memory."""
        for some in batched(terms, KEPT_FACTORS, strict=False):
            yield from self.design(some)

    @staticmethod
    def of(episodes: Episodes, vocabulary: Vocabulary, rewards: RewardClasses) -> Panel:
        return Panel(Steps(episodes, vocabulary, rewards))

    def on(self, episodes: Episodes) -> Panel:
        """Other episodes, read in the same way."""
        return Panel.of(episodes, self.steps.vocabulary, self.steps.rewards)

    def is_labelled(self, field: int) -> bool:
        return field > REWARD and not self.steps.vocabulary.columns[column_of(field)].numeric

    def outcome(self, field: int) -> tuple[Floats, Flags]:
        """[S] What followed each action, and whether the log shows it."""
        if field not in self._outcomes:
            self._outcomes[field] = self._outcome(field)
        return self._outcomes[field]

    def _outcome(self, field: int) -> tuple[Floats, Flags]:
        if field == REWARD:
            return self.rewards, ~np.isnan(self.rewards)
        if field == END:
            return self.steps.ends.astype(float), self.steps.ends >= 0
        seen = self[field].astype(float) if self.is_labelled(field) else self.number(field)
        return np.roll(np.where(np.isinf(seen), np.nan, seen), -1), np.roll(self.times, -1) > 0


class Rows:
    """The steps that one regression explains, and their outcomes."""

    def __init__(self, panel: Panel, chosen: Flags, outcomes: Floats | Flags, *, events: bool) -> None:
        self.panel, self.index, self.events = panel, np.flatnonzero(chosen), events
        self.outcomes, self.actions = outcomes[chosen].astype(float), panel.actions[chosen].astype(np.int64)
        self.opens = np.diff(np.cumsum(panel.times == 0)[chosen], prepend=0) > 0
        self.clusters = [cluster[chosen] for cluster in panel.clusters]
        self.variance = float(self.outcomes.var()) if chosen.any() and np.ptp(self.outcomes) else 1.0
        self._values: dict[Variable, Floats] = {}

    def __len__(self) -> int:
        return len(self.index)

    @cached_property
    def signs(self) -> Floats:
        """1 where an event happened, else −1."""
        return 2 * self.outcomes - 1

    @cached_property
    def sizes(self) -> list[Ints]:
        """Of the clusters other than groups, and at least 1."""
        return [np.bincount(cluster).clip(1) for cluster in self.clusters[1:]]

    def value(self, variable: Variable) -> Floats:
        if variable not in self._values:
            self._values[variable] = self.panel.value(variable)[self.index]
        return self._values[variable]

    def design(self, terms: Sequence[Term], some: Ints | slice = slice(None)) -> Floats:
        """[terms, rows]"""
        return _design(terms, lambda variable: self.value(variable)[some], len(self.index[some]))


def _design(terms: Sequence[Term], value: Callable[[Variable], Floats], size: int) -> Floats:
    design, factors = np.empty((len(terms), size)), lru_cache(KEPT_FACTORS)(lambda f: f.value(value))
    for row, term in zip(design, terms, strict=True):
        row[:] = factors(term[0]) if term else 1.0
        for factor in term[1:]:
            row *= factors(factor)
    return design
