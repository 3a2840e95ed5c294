"""The variables that a regression may use, and the price of naming each."""

import re
from collections.abc import Iterator, Sequence
from copy import replace
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from math import log
from typing import Any

import numpy as np

from regorl.learners.auto.regression.recall import long_lag, matching, per_label, recalled, tallies
from regorl.learners.prior.parts import NO_PRIOR, Part, Prior
from regorl.memory.component import Component
from regorl.memory.events import ACTION, REWARD, after, arrival, column_of, is_before
from regorl.memory.kinds import Clock, Lag, Register, Rules, Table, Window
from regorl.memory.numbers import (
    Change,
    Delay,
    Elapsed,
    Exposure,
    FadingMean,
    FadingSum,
    Finite,
    Latest,
    Tally,
)
from regorl.memory.numbers.signals import Amount, Coded, Differs, Flag, Is, Known, Measure, Signal
from regorl.world.regression.panel import Panel
from regorl.world.regression.terms import Ahead, Chosen, Factor, Held, Own, Variable

COARSE = (0.5, 0.85, 1.0)  # the decays offered at first; the search refines the one that it takes
LAGS = (1, 2, 3, 4, 6)
MOST_LABELS = 100  # of a column, that get an indicator
MOST_SIGNALS = 800  # of all columns together
MOST_STATES = 40  # of an automaton
MOST_REMEMBERED = 6  # actions, and signals of columns, that get memories of their own


@dataclass(eq=False)
class Library:
    panel: Panel
    components: Sequence[Component] = ()  # automata that are worth offering
    beliefs: Sequence[Variable] = ()  # of a hidden Markov model, which then stands for all past outcomes
    acting: bool = True  # whether a variable may depend on the action, which it may not to predict the action
    exchangeable: bool = False  # whether to offer only what treats all actions and all steps alike
    prior: Prior = NO_PRIOR  # the user's memory, which costs nothing to name

    @cached_property
    def actions(self) -> list[Variable]:
        if self.exchangeable and not self.present:
            return []
        indicators = [Chosen(tuple(row)) for row in np.eye(self.panel.choices)[self._distinct].tolist()]
        return [*indicators, *(Chosen(amount.amounts) for amount in self._amounts)] * self.acting

    @cached_property
    def present(self) -> list[Variable]:
        """What is seen at a step, without memory."""
        return [
            Held(Latest(signal, column_of(signal.field) >= self.panel.steps.observed))
            for signal in self._seen
        ]

    @cached_property
    def previous(self) -> list[Variable]:
        """The action before this one."""
        return (
            [Held(Delay(signal, 1)) for signal in self._taken]
            if self.panel.times.any() and not self.exchangeable
            else []
        )

    @cached_property
    def matches(self) -> list[Factor]:
        """Whether the action names a label from long ago, or a count."""
        if self.beliefs or self.exchangeable or not self.acting:
            return []
        counts = [v for v in self._past if isinstance(v, Held) and isinstance(v.memory, Tally)]
        return [
            *(recalled(self.panel, *lag) for lag in self._long_lags.items() if lag[0] > REWARD),
            *(matching(Chosen(amount.amounts), count) for amount in self._amounts for count in counts),
        ]

    @cached_property
    def _long_lags(self) -> dict[int, int]:
        fields = ACTION, *map(after, range(min(self.panel.steps.observed, MOST_REMEMBERED)))
        return {field: back for field in fields if (back := long_lag(self.panel, field, LAGS[-1] + 1))}

    @cached_property
    def prices(self) -> dict[Variable, float]:
        """In nats: the log of the number of variables of its sort."""
        plain = [*self.present, *self.previous, Held(Elapsed())]
        given = {variable: 0.0 for part in self.prior.parts for variable in self.variables_of(part)}
        if self.exchangeable:
            own = {v: given.get(v, self.price(v)) for v in [*self._past, *given] if isinstance(v, Own)}
            return own | dict.fromkeys(self.present, log(len(plain))) | dict.fromkeys(self.actions, 0.0)
        states = {Held(m, slot): log(m.shown) for m in self.automata for slot in range(m.shown)}
        return (
            states
            | dict.fromkeys(self.beliefs, 1.0)
            | {
                variable: self.price(variable)
                for variable in self._past
                if self.acting or isinstance(variable, Held)
            }
            | dict.fromkeys(plain, log(len(plain)))
            | dict.fromkeys(self.actions, 0.0)
            | given
        )

    def variables_of(self, part: Part) -> list[Variable]:
        """Those through which a regression can read a part of the given memory."""
        match part.component:
            case Rules() | Table() | Register() as automaton:
                return [Held(self._finite(automaton), slot) for slot in range(automaton.size)]
            case Lag(field, _, back):
                signals = self._taken if field == ACTION else self._signals(arrival(field))
                backs = range(1, back + 1) if isinstance(part.component, Window) else [back]
                return [Held(Delay(signal, ago + is_before(field))) for signal in signals for ago in backs]
            case Clock():
                return [Held(Elapsed())]
        return list(part.variables)

    def price(self, variable: Variable) -> float:
        """That of a memory of the past, also with another decay or lag."""
        return log(len(self._past) + len(self.present) + 1) + isinstance(variable, Ahead)

    def twins(self, variable: Variable) -> list[Variable]:
        """With two actions, the fading count of the other. The two differ only early in an episode."""
        match variable:
            case Held(FadingSum(Is(field, code)) as memory) | Ahead(FadingSum(Is(field, code)) as memory):
                twin: Any = replace(variable, memory=replace(memory, signal=Is(field, 1 - code)))
                return [twin] * (field == ACTION and self.panel.choices == 2)
        return []

    @cached_property
    def _past(self) -> list[Variable]:
        if not self.panel.times.any():
            return []
        return [*self._of_actions(), *(() if self.beliefs else chain(self._of_columns(), self._of_rewards()))]

    @cached_property
    def _distinct(self) -> list[int]:
        """The actions, commonest first. Of two, one says it all."""
        order = np.argsort(
            -np.bincount(self.panel.actions, minlength=self.panel.choices), kind="stable"
        ).tolist()
        return order if len(order) > 2 else order[1:]

    @cached_property
    def _amounts(self) -> list[Amount]:
        """The numbers in labels such as "10 mg". One label without a number, such as "none", is 0."""
        if cuts := self.panel.steps.vocabulary.action.cuts:  # ranges of a dose, by their order
            return [Amount(tuple(map(float, range(self.panel.choices))))] * (
                self.panel.choices == len(cuts) + 1 > 2
            )
        found = [
            re.findall(r"(?<![\w.])-?\d*\.?\d+", str(label))
            for label in self.panel.steps.vocabulary.action.labels
        ]
        amounts = tuple(float(numbers[0]) if numbers else 0.0 for numbers in found)
        ordered = sum(len(numbers) == 1 for numbers in found) >= len(found) - 1 and len(set(amounts)) > 2
        return [Amount(amounts)] if ordered else []

    @cached_property
    def _taken(self) -> list[Amount | Is]:
        return [*self._amounts, *(Is(ACTION, action) for action in self._distinct[:MOST_REMEMBERED])]

    @cached_property
    def _seen(self) -> list[Signal]:
        """Of very many, the first few of each column: its number, or its commonest labels."""
        columns = [list(self._signals(after(c))) for c in range(len(self.panel.steps.vocabulary.columns))]
        ranks = sorted(rank for signals in columns for rank in range(len(signals)))
        most = max(ranks[MOST_SIGNALS], 1) if len(ranks) > MOST_SIGNALS else None
        return [signal for signals in columns for signal in signals[:most]]

    def _signals(self, field: int) -> Iterator[Signal]:
        numbers = self.panel.rewards if field == REWARD else self.panel.number(field)
        known = numbers[np.isfinite(numbers)]
        if self.panel.is_labelled(field):
            codes, counts = np.unique(self.panel[field], return_counts=True)
            common = codes[np.argsort(-counts, kind="stable")].tolist()
            if len(self.panel.steps.episodes) > 1:
                shared = self._shared(field)
                common = [code for code in common if code in shared]
            yield from (Is(field, code) for code in (common[:MOST_LABELS] if len(codes) > 2 else common[1:]))
            return
        distinct = np.unique(known)
        if len(distinct) > 1:
            # A few wild values would decide any slope.
            low, high = np.quantile(known, [0.01, 0.99])
            low, high = (
                (max(distinct[0], 2 * low - high), min(distinct[-1], 2 * high - low))
                if high > low
                else distinct[[0, -1]]
            )
            yield Measure(field, float(low), float(high), float(known.clip(low, high).mean()))
        if field != REWARD and 2 < len(distinct) <= 12:  # small whole numbers may be names
            yield from (Differs(field, number) for number in distinct.tolist())
        if field != REWARD and len(known) < len(numbers):
            yield Known(field)

    def _shared(self, field: int) -> set[int]:
        """The labels that show in several episodes. The rest, such as ids, tell nothing of new ones."""
        codes, owners = self.panel[field], np.cumsum(self.panel.times == 0)
        _, firsts, labels = np.unique(codes, return_index=True, return_inverse=True)
        return set(codes[owners != owners[firsts][labels]].tolist())

    @cached_property
    def _resets(self) -> list[Flag]:
        resets: list[Flag] = [
            Is(ACTION, action) for action in range(min(self.panel.choices, MOST_REMEMBERED))
        ]
        rewards, counts = np.unique(self.panel.rewards, return_counts=True)
        usual = counts.argmax()
        if 0.5 < counts[usual] / self.panel.size < 1 and not np.isnan(rewards[usual]):
            resets.append(Differs(REWARD, float(rewards[usual])))
        return resets

    @cached_property
    def automata(self) -> list[Finite]:
        return [] if self.beliefs else list(self._automata())

    def _automata(self) -> Iterator[Finite]:
        for part in self.components:
            if isinstance(part, Rules | Table | Register) and part.size <= MOST_STATES:
                yield self._finite(part)

    def _finite(self, part: Rules | Table | Register) -> Finite:
        fields = (arrival(field) for field in part.reads)
        return Finite(part, tuple(Coded.of(self.panel.steps, field) for field in fields))

    def _of_actions(self) -> Iterator[Variable]:
        each = [Is(ACTION, action) for action in range(self.panel.choices)]
        for signal in self._taken + each[:2] * (len(each) == 2):
            for decay in COARSE:
                yield Held(FadingSum(signal, decay))
                yield Ahead(FadingSum(signal, decay))
            yield from (Held(Delay(signal, back)) for back in (*LAGS[1:], *self._far(signal)))
        for signal in self._taken[:3]:
            usual = float(signal(self.panel)[self.panel.times > 0].mean())
            yield from (Held(FadingSum(signal, decay, usual=usual)) for decay in COARSE[:2])
        yield from (Held(Elapsed(reset)) for reset in self._resets)
        yield from (Own(tuple(FadingSum(taken, decay) for taken in each)) for decay in (0.0, *COARSE))
        yield Own(tuple(Elapsed(taken) for taken in each))

    def _of_columns(self) -> Iterator[Variable]:
        observed, later = self.panel.steps.observed, self.panel.times > 0
        moving = [s for s in self._seen if column_of(s.field) < observed and np.ptp(s(self.panel)[later])]
        for signal in sorted(moving, key=self._promise, reverse=True)[:MOST_REMEMBERED]:
            yield from self._of_outcome(signal)
            yield from (
                Held(Delay(signal, back, float(signal(self.panel).mean()))) for back in self._far(signal)
            )
            if (
                isinstance(signal, Measure)
                and self.panel.steps.vocabulary.columns[column_of(signal.field)].cuts
            ):
                yield Held(Change(signal))
            if not _adds_up(signal):
                continue
            yield from (Held(FadingSum(signal, decay)) for decay in COARSE)
            yield from (Held(FadingSum(signal, 1.0, reset)) for reset in self._resets)
            yield from (
                Held(Exposure(signal, decay, taken)) for decay in COARSE[1:] for taken in self._taken[:3]
            )
        yield from map(Held, tallies(self.panel))

    def _far(self, signal: Signal) -> list[int]:
        return [back for field, back in self._long_lags.items() if field == signal.field]

    def _of_rewards(self) -> Iterator[Variable]:
        for signal in self._signals(REWARD):
            yield from self._of_outcome(signal)
            yield from per_label(self.panel, signal)

    def _of_outcome(self, signal: Signal) -> Iterator[Variable]:
        """Its recent values, its recent mean, and its recent mean after each action."""
        usual = float(signal(self.panel).mean())
        yield from (Held(Delay(signal, back + (signal.field != REWARD), usual)) for back in LAGS)
        for decay in COARSE:
            yield Held(
                FadingMean(signal, decay, Known(signal.field) if isinstance(signal, Measure) else None, usual)
            )
            each = tuple(FadingMean(signal, decay, Is(ACTION, a), usual) for a in range(self.panel.choices))
            yield Own(each)
            yield from map(Held, each[:MOST_REMEMBERED])
        sums = tuple(FadingSum(signal, COARSE[1], when=Is(ACTION, a)) for a in range(self.panel.choices))
        if _adds_up(signal):
            yield Own(sums)
            yield from map(Held, sums[:MOST_REMEMBERED])

    def _promise(self, signal: Signal) -> float:
        """How much a signal's recent values go with the reward, alone or for some action."""
        recent = self.panel.scan(0.7, signal(self.panel) - signal(self.panel).mean(), 0.0)
        rewards = np.nan_to_num(self.panel.rewards - np.nanmean(self.panel.rewards))
        return float(
            np.square(np.bincount(self.panel.actions, recent * rewards)).sum() / (recent @ recent + 1e-300)
        )


def _adds_up(signal: Signal) -> bool:
    """Numbers that are all much alike, such as years, add up to little more than a count of steps."""
    return not isinstance(signal, Measure) or signal.high - signal.low > abs(signal.usual) / 10
