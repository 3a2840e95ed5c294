"""A policy on the state of a regression world: a list of rules, over a choice by fitted values."""

from collections.abc import Collection
from functools import cached_property
from math import inf
from typing import Any, Literal

import numpy as np
from msgspec import Struct

from regorl.log.labels import MISSING
from regorl.memory.automaton import State, States
from regorl.memory.component import Index
from regorl.memory.events import ACTION, REWARD, Event, column_of
from regorl.memory.steps import Steps
from regorl.planning.fitted import FittedValues, Matrix
from regorl.planning.policy import Policy
from regorl.support.arrays import Flags, Floats, Ints
from regorl.world.regression.panel import Panel
from regorl.world.regression.predictor import Predictor
from regorl.world.regression.world import RegressionWorld, stacked

BLOCK = 2_000  # logged steps that are advised at once, which bounds the memory
STEP = 0  # the slot that a condition on the step names. In a state it holds the constant 1


class Condition(Struct, frozen=True, forbid_unknown_fields=True):
    slot: Index
    above: bool  # else at most
    threshold: float

    def holds(self, states: Any, step: Any) -> Any:
        return ((step if self.slot == STEP else states[self.slot]) > self.threshold) == self.above


class Rule(Struct, frozen=True, forbid_unknown_fields=True):
    """ "greedy" is the action with the highest expected reward, and "planned" that with the highest value."""

    conditions: tuple[Condition, ...]
    action: Index | Literal["greedy", "planned"]
    share: float = 1.0  # of the policy's steps that it decides


class NumericPolicy(Policy, frozen=True, tag="numeric"):
    """The first rule that holds decides; the last has no conditions. Its state is the world's.

    Where a rule's action is not open, or the log never tried it in such a state, the fitted values decide.
    Past the horizon it acts as if a whole one were left. `automaton` lists those in the world's memory.
    """

    world: RegressionWorld
    values: FittedValues
    rules: tuple[Rule, ...] = (Rule((), "planned"),)
    advice: Matrix = ()  # typical states; a state's number is that of the nearest
    open_ended: bool = False  # planned without a time limit, so past the horizon it just goes on

    def start(self, opening: Event) -> States:
        return self.world.opened(opening)

    def advance(self, states: States, event: Event) -> States:
        if isinstance(states, tuple):
            predicted = self._look(states)[max(event[ACTION], 0)] if self.world.layout.filters else ()
            return self.world.following(states, event, predicted)
        return list(self.world.advance(stacked(states, len(event[ACTION])), event))

    def probabilities(self, states: States, step: int | Ints, allowed: Flags) -> Floats:
        held = stacked(states, len(allowed))
        offered = allowed.T & self.world.tried(held)
        offered |= allowed.T & ~offered.any(axis=0)
        best = self.decide(held, self.world.rewards(held), offered, step)
        return 1.0 * ((best[:, None] == np.arange(self.actions)) & allowed)

    def along(self, steps: Steps) -> Floats:
        if (steps[ACTION] < 0).any():  # an action that its world has no terms for
            return super().along(steps)
        states, times, allowed = self.world.trace(Panel(steps)), steps.episodes.times, steps.episodes.allowed
        chances = np.empty((steps.count, self.actions))
        stages = np.searchsorted([stage.begins for stage in self.values.stages], self._within(times), "right")
        for stage in np.unique(stages):
            within = np.flatnonzero(stages == stage)
            for rows in np.array_split(within, 1 + len(within) // BLOCK):
                opened = (
                    np.ones((len(rows), self.actions), bool)
                    if allowed is None
                    else allowed[rows, : self.actions]
                )
                chances[rows] = self.probabilities(list(states[:, rows]), times[rows], opened)
        return chances

    def decide(self, states: Floats, rewards: Floats, opened: Flags, step: int | Ints) -> Ints:
        """[n] The action in each state. `rewards` and `opened` are [actions, n]. The steps share a stage."""
        step = self._within(step)
        actions = np.full(states.shape[1], MISSING)
        for rule in reversed(self.rules):
            ruled = rule.action if isinstance(rule.action, int) else MISSING
            ruled_now = best_open(rewards, opened) if rule.action == "greedy" else ruled
            actions = np.where(fires(rule, states, step), ruled_now, actions)
        left = (actions == MISSING) | ~opened[actions, np.arange(len(actions))]
        if left.any():
            some = slice(None) if left.all() else left
            actions[some] = best_open(
                self.values(states[:, some], rewards[:, some], np.ravel(step)[0]), opened[:, some]
            )
        return actions

    def choose(self, state: State, step: int, allowed: Collection[int] | None = None) -> int:
        step = self._within(step)
        for rule in self.rules:
            for condition in rule.conditions:
                if not condition.holds(state, step):
                    break
            else:
                break
        if isinstance(rule.action, int) and allowed is None and not self.world.untried:
            return rule.action
        predicted, mean = self._look(state), self.world.laws[0].mean
        ranks = [mean(each[:-1]) for each in predicted]
        if rule.action != "greedy":
            ranks = self.values.one(state, ranks, step)
        if allowed is None and not self.world.untried:
            return ranks.index(max(ranks))
        offered = [
            (not predicted[action][-1], action == rule.action, ranks[action], -action)
            for action in range(self.actions)
            if allowed is None or action in allowed
        ]
        return -max(offered)[-1] if offered else MISSING

    def columns(self, count: int) -> set[int]:
        layout, slots = (
            self.world.layout,
            {condition.slot for rule in self.rules for condition in rule.conditions},
        )
        everything = self.world.untried or max(slots, default=0) >= layout.remembered
        everything = everything or not all(isinstance(rule.action, int) for rule in self.rules)
        used = [
            m for m, place in layout.places.items() if everything or slots & {*range(place.start, place.stop)}
        ]
        return {column_of(field) for memory in used for field in memory.reads if field > REWARD}

    def number(self, states: States, n: int) -> Any:
        centres, scales = self._cells
        scaled = stacked(states, n).T / scales
        return (np.square(centres).sum(axis=1) - 2 * scaled @ centres.T).argmin(axis=1)

    def _within(self, step: Any) -> Any:
        """The planned step that serves this one."""
        return step + (step >= self.horizon) * ((self.horizon - 1) * self.open_ended - step)

    def _look(self, state: State) -> list[list[float]]:
        """One state's predictions, which both the choice and the next update need."""
        if (looked := self._looked.get(state)) is None:
            if len(self._looked) >= 2**8:
                self._looked.clear()
            looked = self._looked[state] = self._predictor.one(state)
        return looked

    @cached_property
    def _looked(self) -> dict[State, list[list[float]]]:
        return {}

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor([*self.world.laws[0].regressions, self.world.bars], self.world.layout)

    @cached_property
    def _cells(self) -> tuple[Floats, Floats]:
        centres = np.array(self.advice)
        scales = np.where(np.ptp(centres, axis=0) > 0, centres.std(axis=0), inf)
        return centres / scales, scales


def best_open(ranks: Floats, opened: Flags) -> Ints:
    """[n] The open action of the highest rank."""
    return (ranks if opened.all() else np.where(opened, ranks, -inf)).argmax(axis=0)


def fires(rule: Rule, states: Floats, step: Any) -> Flags:
    held = np.ones(states.shape[1], bool)
    for condition in rule.conditions:
        held &= condition.holds(states, step)
    return held
