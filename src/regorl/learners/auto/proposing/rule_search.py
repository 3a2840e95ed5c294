"""Simulated annealing over rule lists."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regorl.learners.auto.proposing.annealing import acceptance, copy_rows
from regorl.learners.auto.proposing.rule_parts import MOST_STATES, Catalogue, Effects, Patterns, all_effects
from regorl.learners.auto.proposing.surrogate import Surrogate, follow, gain, trimmed
from regorl.memory.component import RULE_RATE
from regorl.memory.kinds.rules import NO_MOVE, Effect, Rule, Rules
from regorl.memory.table_cost import size_cost
from regorl.support.arrays import Floats, Ints
from regorl.support.jit import in_place, part

MOST_RULES = 12
TYPICAL_SIZE = 4  # states
SYMBOL_WORK = 12  # nanoseconds to tabulate one symbol
SLOW_MOVE = 12_000  # nanoseconds. A run of slower moves still needs enough of them,
MOST_OVERTIME = 6  # and gets up to this many times its work

ADD, DROP, REPLACE, NEW_PATTERN, NEW_EFFECT = range(5)
EDITS = (ADD, ADD, ADD, DROP, REPLACE, NEW_PATTERN, NEW_PATTERN, NEW_EFFECT, NEW_EFFECT)


def search_rules(
    surrogate: Surrogate, catalogue: Catalogue, start: Rules | None, marking: bool, work: float, seed: int
) -> Rules:
    """The best rule list found in about `work` nanoseconds, beginning from `start`.

    With `marking`, it looks for one whose last state alone matters.
    """
    (patterns, pattern_arrays), (effects, effect_arrays) = catalogue, all_effects()
    surrogate, kept = trimmed(surrogate)
    pattern_arrays = pattern_arrays._replace(symbols=pattern_arrays.symbols[kept])
    first = [
        (patterns.index(rule.pattern), effects.index(rule.effect))
        for rule in (start.rules if start else ())
        if rule.pattern in patterns and rule.effect in effects
    ]
    rules = np.array(first, np.int64).reshape(-1, 2)
    one_move = surrogate.work(TYPICAL_SIZE) + SYMBOL_WORK * pattern_arrays.symbol_count
    moves = int(work / one_move * min(max(one_move / SLOW_MOVE, 1), MOST_OVERTIME))
    heats = np.linspace(1, 0, moves + 1)
    luck = np.random.default_rng(seed).random((len(heats), 5))
    space = Space.of(surrogate, pattern_arrays, marking)
    found = _anneal(surrogate, pattern_arrays, effect_arrays, rules, heats, luck, space)
    return _renumbered([Rule(patterns[pattern], effects[effect]) for pattern, effect in found])


def _renumbered(rules: list[Rule]) -> Rules:
    """The same machine without gaps between its states. The states that a counter runs through stay put."""
    if all(rule.effect.verb != "count back" for rule in rules):
        counted = range(max((rule.effect.size for rule in rules if rule.effect.counts), default=1))
        named = (state for rule in rules for state in (rule.effect.x, rule.effect.y))
        new = {old: number for number, old in enumerate(sorted({*counted, *named}))}
        rules = [Rule(r.pattern, Effect(r.effect.verb, new[r.effect.x], new[r.effect.y])) for r in rules]
    return Rules(tuple(rules))


class Space(NamedTuple):
    """Room to rate a rule list in."""

    table: NDArray[np.uint8]  # [symbols + 1, MOST_STATES]
    openings: NDArray[np.uint32]  # that last symbol, which no rule fits
    states: NDArray[np.uint32]
    counts: NDArray[np.uint32]
    marking: bool  # whether only the last state is told from the rest

    @staticmethod
    def of(surrogate: Surrogate, patterns: Patterns, marking: bool = False) -> Space:
        table = np.empty((patterns.symbol_count + 1, MOST_STATES), np.uint8)
        openings = np.full(len(surrogate.offsets), patterns.symbol_count, np.uint32)
        return Space(table, openings, *surrogate.space(MOST_STATES), marking)


def _anneal(
    surrogate: Surrogate,
    patterns: Patterns,
    effects: Effects,
    start: Ints,
    heats: Floats,
    luck: Floats,
    space: Space,
) -> Ints:
    """Try one edit at each heat, and return the best list met.

    A rule list is [rules, 2]: the number of each rule's pattern and of its effect.
    """
    lists = np.zeros((3, max(MOST_RULES, len(start)), 2), np.int64)
    lists[:, : len(start)] = start
    kept = _walk(surrogate, patterns, effects, heats, luck, lists, len(start), space)
    return lists[2, :kept]


@in_place
def _walk(
    surrogate: Surrogate,
    patterns: Patterns,
    effects: Effects,
    heats: Floats,
    luck: Floats,
    lists: Ints,
    length: int,
    space: Space,
) -> int:
    """`lists` holds the current one, the trial and the best. Returns the length of the best."""
    rules, trial, best = lists[0], lists[1], lists[2]
    fit, cost, best_score, best_length, size = -np.inf, 0.0, -np.inf, length, np.int64(1)
    for move in range(len(heats)):
        tried = _propose(rules[:length], trial, size, patterns, effects, luck[move]) if move else length
        trial_fit, trial_cost, trial_size = rate(trial[:tried], surrogate, patterns, effects, space)
        if trial_fit - trial_cost > best_score and tried:
            best_score, best_length = trial_fit - trial_cost, tried
            copy_rows(trial, best, tried)
        if luck[move, 4] < acceptance(trial_fit - fit, trial_cost - cost, heats[move], best_score):
            length, fit, cost, size = tried, trial_fit, trial_cost, trial_size
            copy_rows(trial, rules, tried)
    return best_length


@part
def rate(
    rules: Ints, surrogate: Surrogate, patterns: Patterns, effects: Effects, space: Space
) -> tuple[float, float, Any]:
    """A rule list's gain, cost and number of states."""
    size = _tabulate(rules, patterns, effects, space.table)
    cost = size_cost(size)
    for rule in range(len(rules)):
        cost += patterns.costs[rules[rule, 0]] + effects.costs[rules[rule, 1], size]
    follow(surrogate, space.table, patterns.symbols, space.openings, space.states)
    for step in range(len(space.states) if space.marking else 0):
        space.states[step] = space.states[step] == size - 1
    return gain(surrogate, space.states, 2 if space.marking else size, space.counts), RULE_RATE * cost, size


@part
def _propose(rules: Ints, trial: Ints, size: Any, patterns: Patterns, effects: Effects, luck: Floats) -> int:
    """Write the list after one edit, drawn from EDITS, into `trial`. Returns its length."""
    edit = EDITS[int(luck[0] * len(EDITS))] if len(rules) else ADD
    adds, drops = edit == ADD and len(rules) < MOST_RULES, edit == DROP
    place, length = int(luck[1] * (len(rules) + adds)), len(rules) + adds - drops
    for rule in range(length):
        source = rule - (adds and rule > place) + (drops and rule >= place)
        if source < len(rules):
            trial[rule, 0], trial[rule, 1] = rules[source, 0], rules[source, 1]
    if not drops and edit != NEW_EFFECT:
        trial[place, 0] = _draw(patterns.chances, luck[2])
    if not drops and edit != NEW_PATTERN:
        trial[place, 1] = _draw(effects.chances[size], luck[3])
    return length


@part
def _draw(cumulative: Floats, luck: float) -> int:
    """An index, in proportion to its weight. NumPy's own binary search takes long to compile."""
    low, high = 0, len(cumulative) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if cumulative[middle] > luck * cumulative[-1] else (middle + 1, high)
    return low


@part
def _tabulate(rules: Ints, patterns: Patterns, effects: Effects, table: NDArray[np.uint8]) -> int:
    """Write the rules' moves into `table`, and return the number of states."""
    size = 1
    for rule in range(len(rules)):
        size = max(size, effects.sizes[rules[rule, 1]])
    for symbol in range(len(table)):
        for state in range(np.uint64(MOST_STATES)):
            table[symbol, state] = state
    for rule in range(len(rules) - 1, -1, -1):
        pattern, effect = rules[rule, 0], rules[rule, 1]
        for state in range(size):
            target = effects.targets[effect, state]
            if target != NO_MOVE:
                for index in range(patterns.starts[pattern], patterns.starts[pattern + 1]):
                    table[patterns.matched[index], state] = target
    return size
