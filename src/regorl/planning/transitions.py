"""A log after the Markov transformation, reduced to counts."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from regorl.automaton.events import ACTION
from regorl.automaton.product import Automaton
from regorl.automaton.trace import Steps, trace
from regorl.log.episodes import Episodes, Log
from regorl.prediction.targets import outcomes
from regorl.support.arrays import Floats, Ints, distinct


@dataclass(frozen=True)
class Transitions:
    """The distinct steps of a log. A target that a step does not teach is UNKNOWN."""

    states: list[Ints]  # one array for each position of a State
    fields: dict[int, Ints]  # the action, and each target
    counts: Floats
    rewards: Floats  # sums, in units of `reward_unit`
    squares: Floats
    allowed: Floats | None  # [rows, actions] how often each action was open

    def merged(self) -> "Transitions":
        """The same steps with equal rows added up."""
        numbers, rows = distinct([*self.states, *self.fields.values()], len(self.counts))
        total = partial(np.bincount, numbers, minlength=len(rows))
        return Transitions(
            [state[rows] for state in self.states],
            {field: codes[rows] for field, codes in self.fields.items()},
            total(self.counts),
            total(self.rewards),
            total(self.squares),
            None if self.allowed is None else np.column_stack([total(column) for column in self.allowed.T]),
        )

    def __add__(self, other: "Transitions") -> "Transitions":
        return Transitions(
            [np.concatenate(pair) for pair in zip(self.states, other.states, strict=True)],
            {field: np.concatenate([codes, other.fields[field]]) for field, codes in self.fields.items()},
            np.concatenate([self.counts, other.counts]),
            np.concatenate([self.rewards, other.rewards]),
            np.concatenate([self.squares, other.squares]),
            None
            if self.allowed is None or other.allowed is None
            else np.vstack([self.allowed, other.allowed]),
        ).merged()


def count_transitions(log: Log, automaton: Automaton, full_length: int) -> Transitions:
    batches = log.map(partial(_count, automaton=automaton, full_length=full_length))
    return sum(batches, next(batches))


def _count(episodes: Episodes, automaton: Automaton, full_length: int) -> Transitions:
    steps = Steps(episodes, automaton.rewards)
    observed = [column for column in automaton.watched if column < episodes.observations.shape[1]]
    fields = {ACTION: steps[ACTION]} | outcomes(steps, observed, full_length)
    states, _ = trace(automaton, steps)
    rewards = episodes.rewards / automaton.rewards.unit
    return Transitions(states, fields, np.ones(steps.count), rewards, rewards**2, episodes.allowed).merged()
