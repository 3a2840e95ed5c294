"""A log as moments: one before each step, and one after each episode's last step."""

from functools import cached_property

import numpy as np

from regorl.automaton.events import ACTION, REWARD, after, before
from regorl.automaton.product import Automaton
from regorl.automaton.trace import Steps, trace
from regorl.log.episodes import Episodes
from regorl.log.labels import UNKNOWN
from regorl.planning.policy import Policy
from regorl.prediction.targets import ends
from regorl.support.arrays import Flags, Ints, as_matrix, distinct, ranges


class Moments:
    """What was known at each moment. Step i leads from moment `before[i]` to the next one."""

    def __init__(self, episodes: Episodes, automaton: Automaton, full_length: int) -> None:
        self.episodes, self.automaton = episodes, automaton
        self.steps = Steps(episodes, automaton.rewards)
        self.count = self.steps.count + len(episodes)
        self.episode_of = np.repeat(np.arange(len(episodes)), episodes.lengths)
        self.before = np.arange(self.steps.count) + self.episode_of
        self.openings = self.before[episodes.offsets[:-1]]
        self.times = ranges(np.zeros_like(episodes.lengths), episodes.lengths + 1)
        self.states = [self._spread(*pair) for pair in zip(*trace(automaton, self.steps), strict=True)]
        self.ends = ends(self.steps, full_length)

    @cached_property
    def sequel_known(self) -> Flags:
        """[steps] Whether the log shows where the step led."""
        known = self.ends == 0
        for column in range(self.episodes.observations.shape[1]):
            if column in self.automaton.watched or not self.automaton.watched:
                known &= (self.steps[after(column)] != UNKNOWN) | (self.steps[before(column)].max() == 0)
        return known | (self.ends == 1)

    @cached_property
    def state(self) -> Ints:
        return distinct(self.states, self.count)[0]

    def seen(self, columns: range | tuple[int, ...]) -> Ints:
        """A number for the observation and the context, on `columns`."""
        return distinct(
            [self._spread(self.steps[before(c)], self.steps[after(c)]) for c in columns], self.count
        )[0]

    @cached_property
    def all_seen(self) -> Ints:
        return self.seen(range(self.episodes.observations.shape[1] + self.episodes.contexts.shape[1]))

    @cached_property
    def last_step(self) -> Ints:
        """A number for the step that led to each moment: its observation, action and reward."""
        seen = self.seen(self.automaton.watched) if self.automaton.watched else self.all_seen
        events = np.full(self.count, UNKNOWN)
        events[self.before + 1] = distinct(
            [seen[self.before], self.steps[ACTION], self.steps[REWARD]], self.steps.count
        )[0]
        return events

    def step_back(self, back: int) -> Ints:
        """The step taken `back` steps before each moment; UNKNOWN early in an episode."""
        return np.where(self.times >= back, np.roll(self.last_step, back - 1), UNKNOWN)

    def _spread(self, now: Ints, following: Ints) -> Ints:
        values = np.empty(self.count, now.dtype)
        values[self.before + 1] = following
        values[self.before] = now
        return values


def choices(policy: Policy, states: list[Ints], moments: Moments) -> tuple[Ints, Ints]:
    """A number for each moment's state and open actions, and [horizon, numbers] the policy's action there."""
    allowed = moments.episodes.allowed
    opened = np.ones((moments.count, 0 if allowed is None else allowed.shape[1]), np.int8)
    if allowed is not None:
        opened[moments.before] = allowed
    numbers, examples = distinct([*states, *opened.T], moments.count)
    among = [] if allowed is None else [set(np.flatnonzero(row).tolist()) for row in opened[examples]]
    return numbers, policy.table(as_matrix(states, moments.count)[examples].tolist(), among)
