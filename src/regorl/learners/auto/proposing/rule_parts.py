"""The patterns and effects that rules are made of, as arrays for the annealer."""

from collections.abc import Iterator
from functools import cache
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from regorl.learners.auto.sample import Sample
from regorl.memory.component import RULE_RATE
from regorl.memory.kinds.rules import Effect, effect_cost
from regorl.memory.patterns import FIELDS_FIXED, Pattern, pattern_cost
from regorl.support.arrays import Floats, Ints, distinct, offsets_of

MOST_STATES = 32
FREE_STATES = 12  # any effect may name these; only counters reach further
MOST_PATTERNS = 1_000  # of one shape
FEWEST_STEPS = 3  # that a pattern must fit
FEW_PATTERNS = 500  # any more share their chances, or thousands of rare ones would drown the common ones
FEW_LABELS = 8  # of a field whose patterns are all worth trying


class Effects(NamedTuple):
    targets: NDArray[np.int8]  # [effects, MOST_STATES]
    sizes: Ints
    costs: Floats  # [effects, machine size]
    chances: Floats  # [machine size, effects] cumulative, of being proposed


class Patterns(NamedTuple):
    """Steps that agree on all the fields read share a symbol."""

    symbols: NDArray[np.uint32]  # [steps]
    symbol_count: int
    starts: NDArray[np.uint64]  # [patterns + 1] into `matched`
    matched: NDArray[np.uint64]  # the symbols that each pattern fits
    costs: Floats
    chances: Floats  # cumulative, of being proposed


type Catalogue = tuple[list[Pattern], Patterns]


@cache
def all_effects() -> tuple[list[Effect], Effects]:
    free, machines = range(FREE_STATES), np.arange(MOST_STATES + 1)[:, None].clip(min=1)
    effects = [Effect("move", x, y) for x, y in permutations(free, 2)]
    effects += [Effect("move", x, 0) for x in range(FREE_STATES, MOST_STATES)]
    effects += [Effect("swap", x, y) for x, y in combinations(free, 2)]
    effects += [Effect("reset", y=y) for y in free] + [Effect("count back"), Effect("cycle", y=1)]
    for y in range(2, MOST_STATES):
        effects += [Effect("cycle", y=y), Effect("cycle back", y=y), Effect("count", y=y)]
    sizes = np.array([effect.size for effect in effects])
    costs = np.array([[effect_cost(effect, size) for size in machines[:, 0].tolist()] for effect in effects])

    # States come into use one at a time, or many at once through a counter.
    possible = (sizes <= machines + 1) | [effect.counts for effect in effects]
    grown = np.maximum(machines, sizes)
    weights = possible * np.exp(-costs[np.arange(len(effects)), grown]) / (1 + grown - machines)
    targets = np.array([effect.targets(MOST_STATES) for effect in effects], np.int8)
    return effects, Effects(targets, sizes, costs, np.cumsum(weights, axis=1))


def find_patterns(sample: Sample, fields: tuple[int, ...]) -> Catalogue:
    """The patterns over `fields` that fit logged steps. Of those that fit the same ones, the simplest."""
    symbols, examples = distinct([sample.steps[field] for field in fields], sample.steps.count)
    frequency = np.bincount(symbols)
    found = list(_fitting({field: sample.steps[field][examples] for field in fields}, frequency))
    found.sort(key=lambda entry: -pattern_cost(entry[0], sample.codes))
    patterns, matched = zip(
        *{fitted.tobytes(): (pattern, fitted) for pattern, fitted in found}.values(), strict=True
    )
    costs = np.array([pattern_cost(pattern, sample.codes) for pattern in patterns])
    starts = offsets_of(np.array([len(fitted) for fitted in matched])).astype(np.uint64)
    # Patterns are proposed by their flattened prior, and among many labels also by how often they fit.
    shares = np.array([frequency[fitted].sum() / len(symbols) for fitted in matched])
    common = shares / FEW_LABELS ** np.array([max(len(pattern), 1) for pattern in patterns])
    prior = np.exp(-RULE_RATE * costs) * min(FEW_PATTERNS / len(patterns), 1)
    chances = np.cumsum(np.maximum(prior, common))
    arrays = starts, np.concatenate(matched).astype(np.uint64), costs, chances
    return list(patterns), Patterns(symbols.astype(np.uint32), len(examples), *arrays)


def _fitting(codes: dict[int, Ints], frequency: Ints) -> Iterator[tuple[Pattern, Ints]]:
    """Each pattern that is common enough, with the symbols that it fits. `codes` describes the symbols."""
    yield (), np.arange(len(frequency))
    for shape in (shape for width in range(1, len(FIELDS_FIXED)) for shape in combinations(codes, width)):
        numbers, examples = distinct([codes[field] for field in shape], len(frequency))
        order, starts = np.argsort(numbers, kind="stable"), offsets_of(np.bincount(numbers))
        steps = np.bincount(numbers, frequency)
        for number in np.argsort(-steps, kind="stable")[:MOST_PATTERNS]:
            pattern = tuple((field, int(codes[field][examples[number]])) for field in shape)
            if steps[number] >= FEWEST_STEPS and all(code >= 0 for _, code in pattern):
                yield pattern, order[starts[number] : starts[number + 1]]
