"""A surrogate for the score: a quick estimate of what a new component would add, for the inner loops.

The contexts are held fixed, so one candidate costs one pass over the steps and a few table look-ups.
A context splits on the candidate's state with prior probability p, so a target with n contexts gains

    max over p of Σ over the contexts of log(1 - p + p B),    p / (1 - p) ∈ {0, 1 / (n + 1), 1, n + 1},

where B is the Bayes factor of `splits.bayes_factors`, averaged over two concentrations. Its pooled
denominator matters: without it, any fine-grained candidate seems to gain in sparse contexts.
"""

from math import log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from regorl.learners.auto.score import Scorer
from regorl.support.arrays import Floats, Ints, distinct, offsets_of, ranges
from regorl.support.jit import in_place, part
from regorl.world.structure import Dependencies
from regorl.world.trees.mixture import likeliest_contexts
from regorl.world.trees.splits import pooled, rising

SHARP, LOOSE = 0.15, 2.5  # the concentrations tried
GRID = 16  # intervals for the chance that two steps of a context share a state
SPARSEST = 100  # counts for each step, beyond which a candidate is too fine to be supported
NANOSECONDS = (400, 0.6, 2.5, 20)  # for a candidate, and for each of its steps, cells and contexts


class Surrogate(NamedTuple):
    """A cell is a context with an outcome. Cell 0 collects the steps that no memory could predict better."""

    offsets: Ints  # [episodes + 1]
    cells: NDArray[np.uint32]  # [targets, steps]
    target_starts: Ints  # [targets + 1] into the contexts
    context_starts: Ints  # [contexts + 1] into the cells
    term_starts: Ints  # [cells] into `terms`
    terms: Floats  # [., 2] what n steps of one cell add to a state's log likelihood, for each concentration
    totals: Floats  # [steps + 1, 2] what n steps of one context take away
    margins: Floats  # [contexts, GRID + 1, 2] the log likelihood of the context's own counts

    @property
    def steps(self) -> int:
        return self.cells.shape[1]

    def space(self, size: int) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
        """Room for a candidate of up to `size` states: its state at each step, and its counts."""
        return np.empty(self.steps, np.uint32), np.empty(size * len(self.term_starts), np.uint32)

    def work(self, size: int) -> int:
        """About the nanoseconds that one candidate of `size` states takes."""
        counted = self.steps * (1 + len(self.cells))
        return int(np.dot(NANOSECONDS, (1, counted, size * len(self.term_starts), len(self.margins))))


def contexts(scorer: Scorer, dependencies: Dependencies, fields: tuple[int, ...]) -> dict[int, Ints]:
    """For each target, the contexts that the dependencies already tell apart, split further by `fields`."""
    found = {}
    for target, features in dependencies.items():
        rows = scorer.rows[target]
        if len(rows):
            tree, places = scorer.tree(target, features)
            extra = [scorer.values(field) for field in fields if field in scorer.inputs(target)]
            found[target] = distinct([likeliest_contexts(tree)[places], *extra], len(places))[0][rows]
    return found


def build_surrogate(scorer: Scorer, offsets: Ints, contexts: dict[int, Ints], steps: int) -> Surrogate:
    """A surrogate on the leading episodes that hold `steps` steps."""
    offsets = offsets[: np.searchsorted(offsets, min(steps, offsets[-1])) + 1]
    cells, counts, widths = [], [np.zeros(1, np.int64)], []
    for target, context in contexts.items():
        rows = scorer.rows[target][scorer.rows[target] < offsets[-1]]
        cell, examples = distinct([context[: len(rows)], scorer.outcomes[target][rows]], len(rows))
        width = np.bincount(context[examples])
        uncertain = (width > 1) & (np.bincount(context[: len(rows)]) > 2)
        kept = uncertain[context[examples]]
        if kept.any():
            cells.append(np.zeros(offsets[-1], np.uint32))
            cells[-1][rows] = np.where(kept, np.cumsum(kept) + sum(map(len, counts)) - 1, 0)[cell]
            counts.append(np.bincount(cell)[kept])
            widths.append(width[uncertain])
    count = np.concatenate(counts)
    context_starts = 1 + offsets_of(np.concatenate([np.zeros(0, np.int64), *widths]))
    term_starts = offsets_of(count + 1)[:-1]
    matrix = np.array(cells, np.uint32).reshape(len(cells), offsets[-1])
    target_starts = offsets_of(np.array([len(width) for width in widths], np.int64))
    terms, totals = np.zeros((term_starts[-1] + count[-1] + 1, 2)), np.zeros((offsets[-1] + 1, 2))
    totals[1:] = np.log(np.arange(offsets[-1])[:, None] + (SHARP, LOOSE)).cumsum(axis=0)
    margins = np.zeros((len(context_starts) - 1, GRID + 1, 2))
    _tabulate(count, context_starts, term_starts, terms, margins)
    return Surrogate(offsets, matrix, target_starts, context_starts, term_starts, terms, totals, margins)


def trimmed(surrogate: Surrogate) -> tuple[Surrogate, Ints]:
    """The same gains from fewer steps, and which those are: each episode up to its last uncertain one."""
    starts, telling = surrogate.offsets[:-1], surrogate.cells.any(axis=0) * np.arange(1, surrogate.steps + 1)
    lengths = (np.maximum.reduceat(telling, starts) - starts).clip(0)
    kept, cells = ranges(starts, lengths), surrogate.cells
    return surrogate._replace(offsets=offsets_of(lengths[lengths > 0]), cells=cells.take(kept, axis=1)), kept


def estimate_gain(surrogate: Surrogate, values: Ints) -> float:
    """`gain` for a component's value at each step."""
    size = int(values.max()) + 1
    if (counts := size * len(surrogate.term_starts)) > SPARSEST * surrogate.steps:
        return -np.inf
    return gain(
        surrogate, values.astype(np.int32, copy=False).view(np.uint32), size, np.empty(counts, np.uint32)
    )


@in_place
def _tabulate(counts: Ints, context_starts: Ints, term_starts: Ints, terms: Floats, margins: Floats) -> None:
    """Fill the surrogate's `terms` and `margins`."""
    for which in range(2):
        concentration = LOOSE if which else SHARP
        for context in range(len(margins)):
            cells, total = range(context_starts[context], context_starts[context + 1]), 0.0
            for cell in cells:
                total += counts[cell]
            for cell in cells:
                prior, start = concentration * counts[cell] / total, term_starts[cell]
                for count in range(counts[cell]):
                    terms[start + count + 1, which] = terms[start + count, which] + log(prior + count)
            for point in range(GRID + 1):
                prior = pooled(concentration, point / GRID)
                margin = -rising(prior, total)
                for cell in cells:
                    margin += rising(prior * counts[cell] / total, float(counts[cell]))
                margins[context, point, which] = margin


@in_place
def follow(
    surrogate: Surrogate,
    moves: NDArray[np.uint8],
    symbols: NDArray[np.uint32],
    openings: NDArray[np.uint32],
    states: NDArray[np.uint32],
) -> None:
    """Fill `states` with the state before each step. `moves` is [symbols, states]."""
    for episode in range(len(surrogate.offsets) - 1):
        state = moves[openings[episode], 0]
        for step in range(np.uint64(surrogate.offsets[episode]), np.uint64(surrogate.offsets[episode + 1])):
            states[step] = state
            state = moves[symbols[step], state]


@in_place
def gain(surrogate: Surrogate, states: NDArray[np.uint32], size: int, scratch: NDArray[np.uint32]) -> float:
    """The log Bayes factor for splitting the contexts on `states`. `scratch` gets [size × cells] counts."""
    width = np.uint64(len(surrogate.term_starts))
    for index in range(np.uint64(size) * width):
        scratch[index] = 0
    for target in range(len(surrogate.cells)):
        for step in range(np.uint64(surrogate.cells.shape[1])):
            scratch[states[step] * width + surrogate.cells[target, step]] += np.uint32(1)
    total = 0.0
    for target in range(len(surrogate.cells)):
        first, last = surrogate.target_starts[target], surrogate.target_starts[target + 1]
        prior = log(last - first + 1)  # log odds
        few = half = most = 0.0
        for context in range(first, last):
            factor = _log_factor(surrogate, context, scratch, size)
            few += _softplus(factor - prior) - _softplus(-prior)
            half += _softplus(factor) - log(2)
            most += _softplus(factor + prior) - _softplus(prior)
        total += max(few, half, most, 0.0)
    return total


@part
def _log_factor(surrogate: Surrogate, context: int, counts: NDArray[np.uint32], size: int) -> float:
    sharp = loose = 0.0
    pairs = steps = 0
    first, last = surrogate.context_starts[context], surrogate.context_starts[context + 1]
    for state in range(size):
        here = 0
        for cell in range(np.uint64(first), np.uint64(last)):
            count = counts[np.uint64(state * len(surrogate.term_starts)) + cell]
            term = np.uint64(surrogate.term_starts[cell] + count)
            sharp += surrogate.terms[term, 0]
            loose += surrogate.terms[term, 1]
            here += count
        sharp -= surrogate.totals[np.uint64(here), 0]
        loose -= surrogate.totals[np.uint64(here), 1]
        pairs += here * (here - 1)
        steps += here
    position = GRID * pairs / (steps * (steps - 1))
    point = min(int(position), GRID - 1)
    above, margins = position - point, surrogate.margins
    sharp -= margins[context, point, 0] * (1 - above) + margins[context, point + 1, 0] * above
    loose -= margins[context, point, 1] * (1 - above) + margins[context, point + 1, 1] * above
    return loose + _softplus(sharp - loose) - log(2)


@part
def _softplus(x: float) -> float:
    """log(1 + exp(x)) to within 0.03, several times faster."""
    near = max(0.0, 1 - abs(x) / 5.5) ** 2
    return max(x, 0.0) + log(2) * near * near
