"""Greedy search for a reward machine (Toro Icarte et al., 2019): rules that fire where a step arrives.

Annealing reads a few thousand steps, in which a memory that seldom matters does not show. With patterns
this few, every further rule can be tried on the whole sample.
"""

from itertools import product

import numpy as np

from regorl.learners.auto.proposing.rule_parts import FREE_STATES, Catalogue, all_effects
from regorl.learners.auto.proposing.rule_search import MOST_RULES, Space, rate
from regorl.learners.auto.proposing.surrogate import Surrogate
from regorl.memory.kinds.rules import Effect, Rule, Rules
from regorl.support.jit import in_place

_rate = in_place(rate)


def search_landmarks(surrogate: Surrogate, catalogue: Catalogue, restart: Rule, work: float) -> Rules:
    """Add the best rule while one pays, for about `work` nanoseconds. `restart` may come first, for free."""
    (patterns, pattern_arrays), (effects, effect_arrays) = catalogue, all_effects()
    space = Space.of(surrogate, pattern_arrays)

    def score(rules: list[tuple[int, int]]) -> float:
        fit, cost, _ = _rate(np.array(rules), surrogate, pattern_arrays, effect_arrays, space)
        return fit - cost

    starts: list[list[tuple[int, int]]] = [[]]
    if restart.pattern in patterns:
        starts.append([(patterns.index(restart.pattern), effects.index(restart.effect))])
    best, found, size = 0.0, starts[0], 1
    while len(found) < MOST_RULES and size < FREE_STATES:
        moves = [Effect("reset", y=y) for y in range(size + 1)]
        moves += [
            Effect("move", x, y) for x, y in product(range(size), range(size + 1)) if x != y and size > 1
        ]
        trials = [
            [*start, rule]
            for start, rule in product(starts, product(range(len(patterns)), map(effects.index, moves)))
        ]
        if (work := work - len(trials) * surrogate.work(size + 1)) < 0 and found:
            break
        scores = list(map(score, trials))
        if max(scores) <= best:
            break
        best, found = max(scores), trials[int(np.argmax(scores))]
        starts, size = [found], max(effects[effect].size for _, effect in found)
    return Rules(tuple(Rule(patterns[pattern], effects[effect]) for pattern, effect in found))
