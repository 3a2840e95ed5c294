"""Simulated annealing over rule lists."""

from functools import cache
from itertools import combinations, permutations
from math import exp
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from regorl.automaton.components import NO_MOVE, Effect, Pattern, Rule, Rules
from regorl.learners.auto.chance import below, draw, stream
from regorl.learners.auto.costs import RULE_RATE, effect_cost, pattern_cost, size_cost
from regorl.learners.auto.evidence import Evidence
from regorl.learners.auto.guide import Guide, follow, gain
from regorl.support.arrays import Floats, Ints, distinct, offsets_of
from regorl.support.jit import kernel

MOST_STATES = 32
MOST_RULES = 12
FREE_STATES = 12  # any effect may name these; only counters reach further
MOST_PATTERNS = 1_000  # of one shape


class Effects(NamedTuple):
    """Every effect, by rising size."""

    targets: NDArray[np.int8]  # [effects, MOST_STATES]
    sizes: Ints
    costs: Floats  # [effects, machine size]
    chances: Floats  # [machine size, effects] cumulative, of being proposed


class Patterns(NamedTuple):
    """The patterns that fit some logged step. Steps that agree on all the fields read share a symbol."""

    symbols: NDArray[np.uint32]  # [steps]
    symbol_count: int
    starts: Ints  # [patterns + 1] into `matched`
    matched: Ints  # the symbols that each pattern fits
    costs: Floats
    chances: Floats  # cumulative


@cache
def _effects() -> tuple[list[Effect], Effects]:
    free = range(FREE_STATES)
    effects = [Effect("move", x, y) for x, y in permutations(free, 2)]
    effects += [Effect("swap", x, y) for x, y in combinations(free, 2)]
    effects += [Effect("reset", y=y) for y in free] + [Effect("count back")]
    for y in range(1, MOST_STATES):
        effects += [Effect("cycle", y=y)] + [Effect("cycle back", y=y), Effect("count", y=y)] * (y > 1)
        effects += [Effect("move", y, 0)] * (y >= FREE_STATES)
    effects.sort(key=lambda effect: effect.size)
    sizes, machine = np.array([effect.size for effect in effects]), np.arange(MOST_STATES + 1)
    costs = np.array([[effect_cost(e, max(size, 1)) for size in range(MOST_STATES + 1)] for e in effects])
    grown = np.maximum(machine[:, None], sizes)
    # A state comes into use one at a time, or many at once through a counter.
    counts = np.array([effect.verb.startswith(("cycle", "count")) for effect in effects])
    weights = (
        np.exp(-costs[np.arange(len(effects)), grown])
        / (1 + grown - machine[:, None])
        * (counts | (sizes <= np.maximum(machine, 1)[:, None] + 1))
    )
    targets = np.array([effect.targets(MOST_STATES) for effect in effects], np.int8)
    return effects, Effects(targets, sizes, costs, np.cumsum(weights, axis=1))


def find_patterns(evidence: Evidence, fields: tuple[int, ...]) -> tuple[list[Pattern], Patterns]:
    symbols, examples = distinct([evidence.steps[field] for field in fields], evidence.steps.count)
    frequency = np.bincount(symbols)
    found: dict[bytes, tuple[Pattern, Ints, float]] = {}
    for shape in (shape for width in range(4) for shape in combinations(fields, width)):
        codes = [evidence.steps[field][examples] for field in shape]
        numbers, firsts = distinct(codes, len(examples))
        groups = np.split(np.argsort(numbers, kind="stable"), np.cumsum(np.bincount(numbers))[:-1])
        uses = np.bincount(numbers, frequency)
        for number in np.argsort(-uses, kind="stable")[: min(MOST_PATTERNS, int((uses > 2).sum()))]:
            pattern = tuple(
                (field, int(code[firsts[number]])) for field, code in zip(shape, codes, strict=True)
            )
            if all(code >= 0 for _, code in pattern):
                cost, key = pattern_cost(pattern, evidence.codes), groups[number].tobytes()
                if (
                    key not in found or cost < found[key][2]
                ):  # of two that fit the same steps, keep the simpler
                    found[key] = pattern, groups[number], cost
    patterns, matched, costs = (
        zip(*found.values(), strict=True) if found else ([()], [np.arange(len(examples))], [0.0])
    )
    starts = offsets_of(np.array([len(symbols) for symbols in matched]))
    chances = np.cumsum(np.exp(-0.8 * np.array(costs)))
    return list(patterns), Patterns(
        symbols.astype(np.uint32), len(examples), starts, np.concatenate(matched), np.array(costs), chances
    )


def search_rules(
    guide: Guide, catalogue: tuple[list[Pattern], Patterns], start: Rules | None, work: float, seed: int
) -> Rules:
    """The best rule list found in about `work` nanoseconds, beginning from `start`."""
    (patterns, pattern_arrays), (effects, effect_arrays) = catalogue, _effects()
    known = [
        rule for rule in (start.rules if start else ()) if rule.pattern in patterns and rule.effect in effects
    ]
    rules = np.array([(patterns.index(r.pattern), effects.index(r.effect)) for r in known], np.int64).reshape(
        -1, 2
    )
    moves = int(work / (guide.work(4) + 12 * pattern_arrays.symbol_count + 300))
    found = _anneal(guide, pattern_arrays, effect_arrays, rules, moves, stream(seed))
    return _renumbered([Rule(patterns[pattern], effects[effect]) for pattern, effect in found])


def _renumbered(rules: list[Rule]) -> Rules:
    """The same machine without gaps between its states. The states that a counter runs through stay put."""
    counted = [rule.effect.size for rule in rules if rule.effect.verb in ("cycle", "cycle back", "count")]
    if all(rule.effect.verb != "count back" for rule in rules):
        named = (state for rule in rules for state in (rule.effect.x, rule.effect.y))
        new = {old: number for number, old in enumerate(sorted({*range(max(counted, default=1)), *named}))}
        rules = [Rule(r.pattern, Effect(r.effect.verb, new[r.effect.x], new[r.effect.y])) for r in rules]
    return Rules(tuple(rules))


@kernel
def _anneal(
    guide: Guide, patterns: Patterns, effects: Effects, start: Ints, moves: int, chance: NDArray[np.uint64]
) -> Ints:
    table = np.empty((patterns.symbol_count + 1, MOST_STATES), np.uint8)
    openings = np.full(len(guide.offsets), patterns.symbol_count, np.uint32)  # a symbol that no rule fits
    states = np.empty(guide.cells.shape[1], np.uint32)
    scratch = np.empty(MOST_STATES * len(guide.term_starts), np.uint32)
    rules = best = start
    fit, cost, size, best_score = -np.inf, 0.0, 1, -np.inf
    best_size, cooled = 1, int(0.8 * moves) + 1
    for move in range(moves + 1):
        trial = _propose(rules, size, patterns, effects, chance) if move else rules
        trial_size = _tabulate(trial, patterns, effects, table)
        trial_cost = size_cost(trial_size)
        for rule in range(len(trial)):
            trial_cost += patterns.costs[trial[rule, 0]] + effects.costs[trial[rule, 1], trial_size]
        follow(guide, table, patterns.symbols, openings, states)
        trial_fit = gain(guide, states, trial_size, scratch)
        if trial_fit - RULE_RATE * trial_cost > best_score and len(trial):
            best, best_score, best_size = trial, trial_fit - RULE_RATE * trial_cost, trial_size
        # Early on rules are cheap, so that two which only pay together can meet.
        heat = 1 - move / cooled
        change = (trial_fit - fit) / (1 + heat * heat * max(best_score, 0.0) / 25)
        change -= (trial_cost - cost) * (RULE_RATE * (1 - heat) + 0.25 * heat)
        if move == cooled:  # the rest of the run climbs from the best so far
            trial, trial_fit, trial_cost, trial_size, change = best, best_score, 0.0, best_size, np.inf
        elif move > cooled:
            change = 4 * (trial_fit - fit - RULE_RATE * (trial_cost - cost))
        if change > 0 or below(chance) < exp(change):
            rules, fit, cost, size = trial, trial_fit, trial_cost, trial_size
    return best


@kernel
def _propose(
    rules: Ints, size: int, patterns: Patterns, effects: Effects, chance: NDArray[np.uint64]
) -> Ints:
    """Add a rule, drop one, replace one, or change a rule's pattern or its effect."""
    kind = below(chance) if len(rules) else 0.0
    adds = kind < 0.35 and len(rules) < MOST_RULES
    drops = not adds and kind < 0.45
    place = int(below(chance) * (len(rules) + adds))
    trial = np.empty((len(rules) + adds - drops, 2), np.int64)
    for rule in range(len(trial)):
        source = rule - (adds and rule > place) + (drops and rule >= place)
        if source < len(rules):
            trial[rule, 0], trial[rule, 1] = rules[source, 0], rules[source, 1]
    if adds or 0.45 <= kind < 0.75:
        trial[place, 0] = draw(patterns.chances, chance)
    if adds or kind >= 0.65:
        trial[place, 1] = draw(effects.chances[size], chance)
    return trial


@kernel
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
                for index in range(
                    np.uint64(patterns.starts[pattern]), np.uint64(patterns.starts[pattern + 1])
                ):
                    table[np.uint64(patterns.matched[index]), state] = target
    return size
