"""A world of regressions: it follows an episode, predicts what each action brings, and simulates."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate, pairwise, starmap
from operator import attrgetter
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct

from regorl.log.labels import MISSING
from regorl.memory.events import ACTION, REWARD, Event
from regorl.memory.numbers.signals import bounded
from regorl.support.arrays import Flags, Floats, Ints
from regorl.world.regression.law import Law, Regression, logistic
from regorl.world.regression.layout import Layout
from regorl.world.regression.panel import Panel
from regorl.world.regression.predictor import Predictor
from regorl.world.regression.terms import Held, Term, variables_of
from regorl.world.structure import END


class RegressionWorld(
    Struct, frozen=True, dict=True, tag="regression", tag_field="kind", forbid_unknown_fields=True
):
    """States are arrays [slots, n] for n episodes; see `Layout`."""

    actions: Annotated[int, Meta(ge=1)]
    laws: Annotated[
        tuple[Law, ...], Meta(min_length=2)
    ]  # of the reward, the ending, and the columns they need
    untried: tuple[Term, ...] = ()  # one of these is positive where the log never shows the action

    @cached_property
    def layout(self) -> Layout:
        return Layout([*(r for law in self.laws for r in law.regressions), self.bars], self.actions)

    @cached_property
    def bars(self) -> Regression:
        return Regression(self.untried, (1.0,) * len(self.untried))

    @cached_property
    def reads(self) -> list[int]:
        """The columns that the memory reads, as `after` fields."""
        return sorted({field for memory in self.layout.places for field in memory.reads} - {ACTION, REWARD})

    @cached_property
    def steered(self) -> set[int]:
        """The fields that actions can move, directly or through others."""
        fields = {ACTION, REWARD}
        for law in self.laws * len(self.laws):
            if any(not isinstance(v, Held) or fields & {*v.memory.reads} for v in variables_of(law.terms)):
                fields.add(law.field)
        return fields

    @property
    def responds(self) -> bool:
        """Whether the action makes any difference."""
        variables = variables_of(term for law in self.laws for term in law.terms)
        own = any(regression.people.effect.variance for regression in self.layout.filters)
        return own or any(not isinstance(v, Held) or ACTION in v.memory.reads for v in variables)

    @cached_property
    def _predictors(self) -> dict[int | None, Predictor]:
        laws = {law.field: law.regressions for law in self.laws} | {None: [self.bars]}
        return {field: Predictor(regressions, self.layout) for field, regressions in laws.items()}

    def opened(self, opening: Event) -> list[Any]:
        """The slots of the first state, each a number or an array."""
        codes, numbers = (
            {field: read(field) for field in self.reads} for read in (opening.__getitem__, opening.number)
        )
        event = Event(codes | {ACTION: MISSING}, numbers | {REWARD: np.nan})
        held = [x for memory in self.layout.places for x in memory.start(event)]
        return [1.0, *held, *(x for r in self.layout.filters for x in r.people.start(self.actions))]

    def following(self, states: Any, event: Event, predicted: Iterable[Any]) -> list[Any]:
        """The slots of the next state. `predicted` has the reward's linear predictors for the action."""
        held = [1.0]
        for memory, place in self.layout.places.items():
            held.extend(memory.advance(states[place], event))
        return held + self._filtered(states, event, predicted) if self.layout.filters else held

    def start(self, opening: Event, n: int) -> Floats:
        return stacked(self.opened(opening), n)

    def advance(self, states: Floats, event: Event) -> Floats:
        following, layout = np.empty(states.shape), self.layout
        following[0] = 1
        for memory, slots in layout.batches:
            for slot, held in zip(
                np.arange(layout.size)[slots], memory.advance(states[slots], event), strict=True
            ):
                following[slot] = held
        if layout.filters:
            predicted = self.taken(REWARD, states, event[ACTION])
            following[layout.remembered :] = self._filtered(states, event, predicted)
        return following

    def trace(self, panel: Panel) -> Floats:
        """[slots, S] The state before each logged step."""
        states, layout = np.ones((self.layout.size, panel.size)), self.layout
        for memory, place in layout.places.items():
            states[place] = memory.unroll(panel)
        if layout.filters:
            from regorl.world.regression.logged import estimates_along  # Numba, which acting does without

            for regression, held in estimates_along(self.laws[0], panel, self.actions):
                states[layout.filters[regression]] = held
        return states

    def linear(self, law: Law, states: Floats) -> Floats:
        """[regressions, actions, n] A law's linear predictors."""
        return self._predictors[law.field](states)

    def rewards(self, states: Floats) -> Floats:
        """[actions, n] The expected reward."""
        return self.laws[0].mean(self._predictors[REWARD](states)) + np.zeros((self.actions, states.shape[1]))

    def reward(self, states: Floats, actions: Ints) -> Floats:
        """[n] The same for given actions."""
        return self.laws[0].mean(self.taken(REWARD, states, actions)) + np.zeros(len(actions))

    def endings(self, states: Floats) -> Floats:
        """[actions, n] The chance that the process ends."""
        paid = self.laws[0].mean(self._predictors[REWARD](states), attrgetter("ends"))
        chance = paid + (1 - paid) * self.laws[1].mean(self._predictors[END](states))
        return chance + np.zeros((self.actions, states.shape[1]))

    def ending(self, states: Floats, actions: Ints) -> Floats:
        """[n] The same for given actions."""
        paid = self.laws[0].mean(self.taken(REWARD, states, actions), attrgetter("ends"))
        return (
            paid + (1 - paid) * self.laws[1].mean(self.taken(END, states, actions)) + np.zeros(len(actions))
        )

    def ends_with(self, rewards: Floats) -> Flags:
        """Whether each reward is of a class that always ends the episode."""
        ends = [branch.ends for branch in self.laws[0].branches]
        return (
            np.take(ends, self.laws[0].classes(rewards)) & (rewards == rewards)
            if any(ends)
            else np.zeros(len(rewards), bool)
        )

    def tried(self, states: Floats) -> Flags:
        """[actions, n] Whether the log shows the action in such a state. If it shows none, all pass."""
        if not self.untried:
            return np.ones((self.actions, states.shape[1]), bool)
        tried = self._predictors[None](states)[0] == 0
        return tried | ~tried.any(axis=0)

    @property
    def dice(self) -> int:
        """How many uniform numbers a simulated step takes."""
        return self.dice_of[-1].stop

    @cached_property
    def dice_of(self) -> list[slice]:
        """Which of them are each law's."""
        return list(starmap(slice, pairwise(accumulate((len(law.branches) for law in self.laws), initial=0))))

    def draw(self, states: Floats, actions: Ints, luck: Floats) -> Event:
        """What follows the actions, given uniform `luck` [dice, n]. The field END is 1 at an ending.

        Each field holds a number or a label's code, whichever its law is about.
        """
        drawn = {
            law.field: law.draw(*self.predictions(law, states, actions), luck[dice])
            for law, dice in zip(self.laws, self.dice_of, strict=True)
        }
        drawn[END] = np.maximum(drawn[END], self.ends_with(drawn[REWARD]))
        return Event(drawn | {ACTION: actions}, drawn)

    def successors(self, states: Floats, luck: Floats) -> tuple[Floats, Floats]:
        """For each action two states that may follow, [slots, actions × 2 × n], and their weights.

        They meet the luck and its mirror image. The most uncertain event that the state records happens in
        the first and not in the second, which are weighted by its chance.
        """
        n, shape = states.shape[1], (self.actions, 2, states.shape[1])
        luck, shares, most = np.hstack([luck, 1 - luck]), np.full(shape, 0.5), 1e-3
        recorded = {field for memory in self.layout.places for field in memory.reads}
        recorded |= {REWARD} if any(b.chance in self.layout.filters for b in self.laws[0].branches) else set()
        forked = None
        for law, dice in zip(self.laws, self.dice_of, strict=True):
            if law.field in recorded and law.branches[0].chance:
                chance = logistic(self._predictors[law.field](states)[0])
                if (variance := (chance * (1 - chance)).mean()) > most:
                    forked, shares, most = dice.start, np.stack([chance, 1 - chance], axis=1), variance
        if forked is not None:
            luck[forked] = np.repeat([-1, 2], n)
        copies, actions = np.tile(states, 2 * self.actions), np.arange(self.actions).repeat(2 * n)
        return self.advance(copies, self.draw(copies, actions, np.tile(luck, self.actions))), shares

    def predictions(self, law: Law, states: Floats, actions: Ints) -> tuple[Floats, list[Any]]:
        """A law's linear predictors for these actions, and what not knowing the person adds to each."""
        filters = self.layout.filters
        unknown = [r.people.spread(states[filters[r]], actions) if r.people else 0.0 for r in law.regressions]
        return self.taken(law.field, states, actions), unknown

    def taken(self, field: int, states: Floats, actions: Ints) -> Floats:
        """[regressions, n] A law's linear predictors for these actions."""
        return self._predictors[field].taken(states, np.maximum(actions, 0))

    def _filtered(self, states: Any, event: Event, predictions: Iterable[Any]) -> list[Any]:
        """The estimates of the person, after a reward that was predicted so."""
        action, reward, predicted, places = (
            event[ACTION],
            event.number(REWARD),
            iter(predictions),
            self.layout.filters,
        )
        seen, held = (reward == reward) & (action >= 0), []
        for branch in self.laws[0].branches:
            inside = branch.holds(reward) if branch.chance else True
            if chance := branch.chance:
                p = logistic(next(predicted))
                if chance in places:
                    held += chance.people.advance(
                        states[places[chance]], action, inside - p, p * (1 - p), seen
                    )
            if amount := branch.amount:
                mean = next(predicted)
                if amount in places:
                    residual = bounded(reward, branch.low, branch.high, 0.0) - mean
                    held += amount.people.advance(
                        states[places[amount]], action, residual, 1.0, seen & inside
                    )
            seen = seen > inside
        return held


def stacked(slots: Sequence[Any], n: int) -> Floats:
    states = np.empty((len(slots), n))
    for row, slot in enumerate(slots):
        states[row] = slot
    return states
