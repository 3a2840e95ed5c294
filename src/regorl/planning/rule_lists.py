"""A short list of rules that nearly takes the actions of highest value.

Each new rule goes in front of the list, as an exception to it (Webb and Brkič, 1993). It is the pair of
conditions and the action that add the most value over the given states.
"""

from collections.abc import Iterator, Sequence
from copy import replace
from dataclasses import dataclass
from math import ceil, floor, log10
from typing import Any

import numpy as np

from regorl.planning.numeric import STEP, Condition, Rule, fires
from regorl.support.arrays import Floats, Ints

MOST_RULES = 5  # before the last, which has no conditions
CONDITIONS = 240  # tried in pairs
MOST_SLOTS = 40
SECOND_CONDITION = 1.1  # how many times the gain of one condition a pair must reach
ROUNDING = 1e-5  # of sums in single precision
FEW_ACTIONS = 6  # that a new rule may advise: those that the list misses most


@dataclass(frozen=True)
class Decisions:
    """States that a policy meets, with each action's advantage over the best."""

    states: Floats  # [slots, n]
    steps: Ints  # [n]
    advantages: Floats  # [actions, n] weighted by the chance of getting there; 0 for a closed action
    greedy: Ints  # [n]

    def of(self, action: int | str) -> Floats:
        return (
            self.advantages[action]
            if isinstance(action, int)
            else self.advantages[self.greedy, np.arange(len(self.steps))]
        )

    def under(self, rules: Sequence[Rule]) -> Floats:
        return np.select(
            [fires(rule, self.states, self.steps) for rule in rules], [self.of(r.action) for r in rules]
        )


def rule_lists(decisions: Decisions, slots: Sequence[int], greedy: bool) -> Iterator[tuple[Rule, ...]]:
    """Ever longer lists on these slots, from a single rule. With `greedy`, that is among the actions."""
    actions: list[Any] = [*range(len(decisions.advantages)), *["greedy"] * greedy]
    rules: tuple[Rule, ...] = (Rule((), max(actions, key=lambda action: decisions.of(action).sum())),)
    yield rules
    slots = _telling(decisions, slots)
    conditions = [
        c for slot in slots for c in _conditions(decisions, slot, max(CONDITIONS // len(slots) // 2, 3))
    ]
    above = np.array(
        [*(c.holds(decisions.states, decisions.steps) for c in conditions[::2]), decisions.steps >= 0],
        np.float32,
    )
    # Every second condition is the one before it negated, so its sums follow from those of the rest.
    spelling = np.column_stack([np.kron(np.eye(len(above) - 1), [[1], [-1]]), np.arange(len(conditions)) % 2])
    unit = np.abs(decisions.advantages).max() or 1.0  # so that single precision holds them
    for _ in range(MOST_RULES if conditions else 0):
        earned, most, best = decisions.under(rules), 0.0, None
        missed = sorted(actions, key=lambda action: -np.maximum(decisions.of(action) - earned, 0).sum())
        for action in missed[:FEW_ACTIONS]:
            sums = (above * ((decisions.of(action) - earned) / unit).astype(np.float32)) @ above.T
            gains = spelling @ sums @ spelling.T / np.where(np.eye(len(spelling)), 1, SECOND_CONDITION)
            if gains.max() > max(most, ROUNDING * np.abs(sums).max()):
                chosen = dict.fromkeys(
                    conditions[index] for index in sorted(divmod(gains.argmax(), len(gains)))
                )
                most, best = float(gains.max()), Rule(tuple(chosen), action)
        if not best:
            return
        yield (rules := _refined(decisions, (best, *rules)))


def _telling(decisions: Decisions, slots: Sequence[int]) -> Sequence[int]:
    """Of many slots, those that go most with the actions' advantages."""
    if len(slots) <= MOST_SLOTS:
        return slots
    values = np.array([decisions.steps if slot == STEP else decisions.states[slot] for slot in slots], float)
    values -= values.mean(axis=1, keepdims=True)
    ties = np.abs(values @ decisions.advantages.T).max(axis=1) / (values.std(axis=1) + 1e-300)
    return [slots[index] for index in np.sort(np.argsort(-ties)[:MOST_SLOTS])]


def _conditions(decisions: Decisions, slot: int, count: int) -> list[Condition]:
    cuts = _cuts(decisions, slot, np.linspace(0.02, 0.98, min(count, 16)))
    return [Condition(slot, above, cut) for cut in cuts for above in (True, False)]


def _cuts(decisions: Decisions, slot: int, shares: Floats) -> list[float]:
    """Round numbers near some quantiles of a slot."""
    values = np.sort(decisions.steps if slot == STEP else decisions.states[slot])
    if not (spread := float(values.std())) > 1e-9 * np.abs(values).max():
        return []
    cuts = values[(shares * len(values)).astype(int).clip(0, len(values) - 1)]
    unit = 1.0 if (values % 1 == 0).all() else 10.0 ** floor(log10(spread / 4))
    rounded = {
        round(ceil(cut / unit - 1e-9) * unit, 12) for cut in [*cuts.tolist(), *[values[0]] * (unit == 1)]
    }
    return sorted(cut for cut in rounded if values[0] <= cut < values[-1])


def _refined(decisions: Decisions, rules: tuple[Rule, ...]) -> tuple[Rule, ...]:
    """Move each threshold to its best place, given the others."""
    for place, index in [
        (place, index) for place, rule in enumerate(rules) for index in range(len(rule.conditions))
    ]:
        rule, states, steps = rules[place], decisions.states, decisions.steps
        conditions, old = list(rule.conditions), rule.conditions[index]
        open_ = fires(
            replace(rule, conditions=(*conditions[:index], *conditions[index + 1 :])), states, steps
        )
        for earlier in rules[:place]:
            open_ &= ~fires(earlier, states, steps)
        gains = open_ * (decisions.of(rule.action) - decisions.under(rules[place + 1 :]))
        moved = [
            old,
            *(replace(old, threshold=cut) for cut in _cuts(decisions, old.slot, np.linspace(0, 1, 60))),
        ]
        conditions[index] = max(moved, key=lambda condition: gains @ condition.holds(states, steps))
        rules = (*rules[:place], replace(rule, conditions=tuple(conditions)), *rules[place + 1 :])
    return rules
