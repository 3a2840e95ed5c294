"""The policy in brief: states that share advice, and the few conditions that pick them out."""

from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from math import inf

import numpy as np

from regorl.explain.words import StateWords
from regorl.model.record import Record
from regorl.planning.table import Advice, TablePolicy
from regorl.support.arrays import Flags, distinct
from regorl.support.text import counted, percent

TOSS_UP = "Toss-up: the log cannot tell this advice from the next best action"

Plan = tuple[tuple[int, int], ...]  # (first step, best action) for each stretch of steps

FALLBACK = "In a state that it does not know, it does what the log most often did with that observation."
MOST_PLANS = 8  # with more, states are grouped by the action that their plan opens with
MOST_STRETCHES = 3
MOST_VALUES = 5


@dataclass(frozen=True)
class Group:
    advice: str
    conditions: list[str]  # any of which calls for this advice
    unlisted: int  # states of the group that meet none of them
    share: float  # of the policy's steps, or if those are unknown of the log's

    @property
    def alternatives(self) -> list[str]:
        others = self.conditions[1:] + [f"in {counted(self.unlisted, 'more state')}"] * bool(self.unlisted)
        return self.conditions[:1] + [f"or {other}" for other in others]


class Brief:
    """The states that a table policy reaches, arranged for reading. If those are unknown, all of them."""

    def __init__(self, model: Record) -> None:
        assert isinstance(model.policy, TablePolicy)
        self.words, known, reached = StateWords.of(model), model.policy.advice, model.training.reached
        self.advice = [known[visit.number] for visit in reached] or known
        self.plans = [_plan(known[v.number], v.first, v.last) for v in reached] or list(map(_plan, known))
        self.visits = np.array([sum(advice.counts) for advice in self.advice], float)  # in the log
        self.followed = any(visit.share for visit in reached)  # whether the weights are of its own steps
        self.weights = np.array([visit.share for visit in reached]) if self.followed else self.visits
        close = {known[number].state for number in model.training.toss_ups if number < len(known)}
        self.close = np.array([advice.state in close for advice in self.advice], bool)
        self.unreached = len(known) - len(self.advice)

    @property
    def scope(self) -> str:
        """What it does in the states that are not described."""
        if not self.unreached:
            return FALLBACK
        others = counted(self.unreached, "state")
        return f"The model also has advice for {others} that only other actions lead to."

    @property
    def toss_ups(self) -> list[str]:
        """A sentence on them, if there are any."""
        if not self.close.any():
            return []
        if self.close.all():
            return [f"{TOSS_UP} in any state."]
        share = percent(self.weights[self.close].sum() / (self.weights.sum() or 1))
        where = self.words.state(self.advice[int(np.where(self.close, self.weights, -1).argmax())].state)
        if (states := int(self.close.sum())) > 1:
            return [f"{TOSS_UP} in {states:,} states ({share} of steps), most often when {where}."]
        return [f"{TOSS_UP} when {where} ({share} of steps)."]

    @cached_property
    def needed(self) -> list[int]:
        """The positions of a state that settle its advice. Memory is done without where it can be."""
        automaton, numbers = self.words.automaton, dict[Plan, int]()
        plans = np.array([numbers.setdefault(plan, len(numbers)) for plan in self.plans], int)
        kept = list(range(len(automaton.components) + len(automaton.watched)))
        for position in reversed(range(len(automaton.components))):
            rest = [each for each in kept if each != position]
            kinds, examples = distinct([self._states[each] for each in rest], len(plans))
            kept = rest if (plans[examples][kinds] == plans).all() else kept
        return kept

    def groups(self, conditions: int, most: int) -> tuple[list[Group], int]:
        """The `most` commonest groups, each with at most so many `conditions`, and how many are left out."""
        exact = len(set(self.plans)) <= MOST_PLANS
        numbers: dict[Plan, int] = {}
        group_of = np.array(
            [numbers.setdefault(p if exact else p[:1], len(numbers)) for p in self.plans], int
        )
        changing = np.array([len(plan) > 1 for plan in self.plans], bool)
        shares = np.bincount(group_of, self.weights) / (self.weights.sum() or 1)
        plans, groups = list(numbers), []
        for group in np.argsort(-shares, kind="stable")[:most]:
            inside = group_of == group
            advice = self.plan(plans[group])
            if not exact and (count := int(changing[inside].sum())):
                advice += f" (changing at later steps in {counted(count, 'state')})"
            groups.append(Group(advice, *self._cover(inside, conditions), float(shares[group])))
        return groups, len(plans) - len(groups)

    def plan(self, plan: Plan) -> str:
        (_, opening), *later = plan
        told = [f"{self.words.action(action)} from step {step}" for step, action in later[:MOST_STRETCHES]]
        if len(later) > MOST_STRETCHES:
            told[-1] = counted(len(later) - MOST_STRETCHES + 1, "more change")
        return ", then ".join([self.words.action(opening), *told])

    @cached_property
    def _states(self) -> np.ndarray:
        width = len(self.words.automaton.components) + len(self.words.automaton.watched)
        return np.array([advice.state for advice in self.advice], np.int32).reshape(len(self.advice), width).T

    def _cover(self, inside: Flags, most: int) -> tuple[list[str], int]:
        """Conditions that known states meet only when `inside`, and how many of those meet none."""
        left, found = inside.copy(), list[tuple[list[int], Flags]]()
        while left.any() and len(found) < most:
            found.append(self._condition(int(np.argmax(np.where(left, self.weights, -1))), inside))
            left &= ~found[-1][1]
        left, conditions = inside.copy(), []
        for kept, met in sorted(found, key=lambda condition: len(condition[0])):  # the most general first
            if (new := met & left).any():
                conditions.append(self._described(kept, self._states[:, new]))
            left &= ~met
        return conditions, int(left.sum())

    def _condition(self, example: int, inside: Flags) -> tuple[list[int], Flags]:
        """The positions of one state that settle its advice, and who meets them with the last widened."""
        states = self._states
        differs = states != states[:, [example]]
        misses, kept = differs[self.needed].sum(axis=0), list[int]()
        for position in reversed(self.needed):
            if inside[misses == differs[position]].all():
                misses -= differs[position]
            else:
                kept.insert(0, position)
        if not kept:
            return kept, inside
        last, near = states[kept[-1]], misses == differs[kept[-1]]
        return kept, near & ~np.isin(last, last[near & ~inside])

    def _described(self, positions: list[int], states: np.ndarray) -> str:
        parts = []
        for position in positions:
            values = self.words.any_held(position, np.unique(states[position]).tolist(), MOST_VALUES)
            parts.append(f"{self.words.position(position)} is {values}")
        return f"when {' and '.join(parts)}" if parts else "always"


def _plan(advice: Advice, first: int = 0, last: float = inf) -> Plan:
    """The advice from step `first` to step `last`, as if it opened at step 0."""
    opening = bisect_right(advice.steps, first) - 1
    stretches = [
        (step * (step > first), ranking[0])
        for step, ranking in zip(advice.steps[opening:], advice.rankings[opening:], strict=True)
        if step <= last
    ]
    return tuple(next(run) for _, run in groupby(stretches, key=lambda stretch: stretch[1]))
