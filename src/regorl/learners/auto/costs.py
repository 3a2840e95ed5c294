"""Description lengths, in nats: minus the log of a prior over memory components."""

from math import comb, lgamma, log

import numpy as np

from regorl.automaton.components import Clock, Effect, Lag, Pattern, Register, Rules, Table
from regorl.automaton.events import is_before
from regorl.automaton.product import Component
from regorl.automaton.trace import Steps, run
from regorl.support.arrays import Floats, distinct
from regorl.support.jit import kernel

COMPONENT = 2.0  # for having one more, of any kind
RULE = 0.3
FIELDS_FIXED = (0.1, 0.55, 0.28, 0.07)
VERBS = {
    "move": 0.25,
    "reset": 0.3,
    "swap": 0.05,
    "cycle": 0.2,
    "cycle back": 0.04,
    "count": 0.12,
    "count back": 0.04,
}
TABLE_SPREAD = 1.5  # pseudo-counts in the law of one symbol's moves


def description_length(component: Component, steps: Steps, codes: dict[int, int], full_length: int) -> float:
    """`codes` is the number of labels of each field."""
    field = log(readable_fields(steps, codes))
    match component:
        case Clock(cuts):
            return COMPONENT + log(comb(max(full_length - 1, len(cuts)), len(cuts))) + log(len(cuts))
        case Lag(back=back):
            return COMPONENT + field + log(back * (back + 1) / 2)
        case Register(pattern=pattern):
            return COMPONENT + field + (1.5 + pattern_cost(pattern, steps, codes) if pattern else 1.0)
        case Rules(rules):
            named = sum(names(rule.effect, component.size) for rule in rules)
            each = sum(pattern_cost(rule.pattern, steps, codes) + verb_cost(rule.effect) for rule in rules)
            return COMPONENT + size_cost(component.size) + each + named * log(component.size)
        case Table():
            return COMPONENT + field + size_cost(component.size) + _table_cost(component, steps)
    raise TypeError(f"the default learner proposes no {type(component).__name__}")


def readable_fields(steps: Steps, codes: dict[int, int]) -> int:
    observed = steps.episodes.observations.shape[1]
    return max(
        1, sum(count > 1 and (is_before(field) or field < 2 + 2 * observed) for field, count in codes.items())
    )


def pattern_cost(pattern: Pattern, steps: Steps, codes: dict[int, int]) -> float:
    shapes = comb(readable_fields(steps, codes), len(pattern))
    return log(max(shapes, 1) / FIELDS_FIXED[len(pattern)]) + sum(log(codes[field]) for field, _ in pattern)


def verb_cost(effect: Effect) -> float:
    return RULE - log(VERBS[effect.verb])


def names(effect: Effect, size: int) -> float:
    """How many states an effect has to name. The last state is implied by the size, and 0 is a natural one."""
    named = {"move": (effect.x, effect.y), "swap": (effect.x, effect.y), "count back": ()}.get(
        effect.verb, (effect.y,)
    )
    return sum(0.4 if state in (0, size - 1) else 1.0 for state in named)


@kernel
def size_cost(size: int) -> float:
    return log(max(size * (size - 1) / 2, 1))


@kernel
def column_cost(tally: Floats, size: int) -> float:
    """The cost of one symbol's moves, from how many go to each state; `tally[size]` stay where they are.

    It is small for a symbol that changes nothing, or that sends most states to the same place.
    """
    cost = lgamma(TABLE_SPREAD + tally.sum()) - lgamma(TABLE_SPREAD)
    for target in range(size + 1):
        if tally[target]:
            prior = TABLE_SPREAD * (0.3 if target == size else 0.7 / size)
            cost -= lgamma(prior + tally[target]) - lgamma(prior)
    return min(cost, tally.sum() * log(size)) + 0.3


def _table_cost(table: Table, steps: Steps) -> float:
    """Only the moves that the steps take have to be stated, and in any numbering of the states."""
    now, following = run(table, steps)
    symbols, _ = distinct([steps[field] for field in table.fields], steps.count)
    _, taken = distinct([now, symbols], steps.count)
    tally = np.zeros((symbols.max() + 1, table.size + 1))
    np.add.at(tally, (symbols[taken], np.where(now == following, table.size, following)[taken]), 1)
    openings = len(np.unique(now[steps.episodes.offsets[:-1]])) - 1
    moves = sum(column_cost(column, table.size) for column in tally)
    return max(moves - lgamma(table.size), moves / 2) + openings * log(table.size)
