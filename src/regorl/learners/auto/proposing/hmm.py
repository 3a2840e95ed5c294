"""A table read off a hidden Markov model.

A model with soft moves can be fitted by expectation-maximisation, which improves them all at once where
single edits would stall. Its beliefs, clustered, become the table's states.

The model is an input-output HMM (Bengio and Frasconi, 1995): each symbol has its own transition matrix, and
each state its own law in each context. It is fitted by stepwise EM (Liang and Klein, 2009). After each batch
of episodes, with expected counts s from the forward-backward pass,

    counts ← (1 - η) counts + s,

and the parameters are the normalised counts.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regorl.learners.auto.proposing.inputs import Inputs
from regorl.learners.auto.proposing.polish import correct, shrink
from regorl.learners.auto.proposing.surrogate import Surrogate
from regorl.memory.kinds.table import Table
from regorl.support.arrays import Ints
from regorl.support.jit import in_place

type Reals = NDArray[np.float32]

MOST_STATES = 64
BATCH_STEPS = 1_000  # between two updates of the model
BATCH_VISITS = 4  # and at least so many for each state and symbol
STEP_SIZE = 0.25  # η
MOST_EPOCHS = 150
SPREAD = 1.5  # of the first counts' logs. Sharp ones break the symmetry between states sooner
FLOOR = 1e-3  # pseudo-counts that keep every move possible, and the arithmetic out of slow subnormal numbers
NEGLIGIBLE = 1e-4  # a belief that is not carried forward
NANOSECONDS = (1 / 6, 4, 40)  # for a step of the E-step, as a polynomial in the number of hidden states
USUAL_SIZE = 9  # hidden states. A larger model gets more work, in proportion to its moves
POINTS_A_CLUSTER = 200
CLOSE = 0.002  # the mean squared Hellinger distance at which beliefs need no more clusters


class Weights(NamedTuple):
    """A model's probabilities, or its expected counts."""

    moves: Any  # [symbols, hidden, hidden]
    cells: Any  # [cells, hidden]


def search_hmm(
    surrogate: Surrogate, whole: Surrogate, inputs: Inputs, hidden: int, work: float, seed: int
) -> Table:
    """A table from a model of `hidden` states, fitted for some `work`, and checked on `whole`."""
    random = np.random.default_rng(seed)
    beliefs = _fit(surrogate, inputs, hidden, work * max(hidden / USUAL_SIZE, 1) ** 2, random)
    states = _cluster(np.sqrt(beliefs), min(2 * hidden, MOST_STATES), random)
    moves = shrink(surrogate, inputs, _likeliest_moves(surrogate, inputs, states), random)
    return inputs.table(correct(whole, inputs, moves, random).moves)


def _fit(
    surrogate: Surrogate, inputs: Inputs, hidden: int, work: float, random: np.random.Generator
) -> Reals:
    """[steps, hidden] The belief before each step, after about `work` nanoseconds of stepwise EM."""
    steps, starts = surrogate.steps, np.append(0, surrogate.context_starts)
    move_counts = random.lognormal(0, SPREAD, (len(inputs.codes), hidden, hidden)).astype(np.float32)
    move_counts *= BATCH_STEPS / move_counts.sum()
    cell_counts = np.ones((starts[-1], hidden), np.float32)
    counts, beliefs = Weights(move_counts, cell_counts), np.empty((steps, hidden), np.float32)

    batch = max(BATCH_STEPS, BATCH_VISITS * len(inputs.codes) * hidden)
    edges = np.unique(np.searchsorted(surrogate.offsets, np.linspace(0, steps, steps // batch + 2)))
    epochs = min(int(work / (steps * np.polyval(NANOSECONDS, hidden))), MOST_EPOCHS)
    rows = np.empty((np.diff(surrogate.offsets).max() + 2, hidden), np.float32)
    widths, kept = np.diff(starts), 1 - STEP_SIZE if steps >= batch else 0
    for episodes in [*pairwise(edges)] * epochs + [(edges[0], edges[-1])]:
        move_counts += FLOOR / hidden
        cell_counts += FLOOR
        moves = move_counts / np.einsum("xab->xa", move_counts)[:, :, None]
        laws = cell_counts / np.add.reduceat(cell_counts, starts[:-1]).repeat(widths, axis=0)
        move_counts *= kept
        cell_counts *= kept
        model = Weights(moves, laws)
        _expect(surrogate, inputs.symbols, inputs.openings, episodes, model, counts, beliefs, rows)
    return beliefs


@in_place
def _expect(
    surrogate: Surrogate,
    symbols: NDArray[np.uint32],
    openings: NDArray[np.uint32],
    episodes: tuple[int, int],
    model: Weights,
    counts: Weights,
    beliefs: Reals,
    fits: Reals,
) -> None:
    """The forward-backward pass over some episodes: fill their beliefs and add their expected counts.

    `fits` is working space: a row for each step of an episode, and two more.
    """
    (first, last), (moves, laws), (move_counts, cell_counts) = episodes, model, counts
    hidden, ahead, behind = np.uint64(laws.shape[1]), fits[-1], fits[-2]
    for episode in range(first, last):
        start, stop = np.uint64(surrogate.offsets[episode]), np.uint64(surrogate.offsets[episode + 1])
        for state in range(hidden):
            ahead[state] = moves[openings[episode], 0, state]
        for step in range(start, stop):
            row, symbol, total = step - start, symbols[step], np.float32(0)
            for state in range(hidden):
                beliefs[step, state], fits[row, state] = ahead[state], 1
            for target in range(len(surrogate.cells)):
                for state in range(hidden):
                    fits[row, state] *= laws[surrogate.cells[target, step], state]
            for state in range(hidden):
                total += ahead[state] * fits[row, state]
                ahead[state] = 0
            for state in range(hidden):
                fits[row, state] /= total
            for state in range(hidden):
                weight = beliefs[step, state] * fits[row, state]
                if weight > NEGLIGIBLE:
                    for following in range(hidden):
                        ahead[following] += weight * moves[symbol, state, following]
        for state in range(hidden):
            ahead[state] = 1
        for back in range(stop - start):
            step = stop - back - np.uint64(1)  # type: ignore[assignment]
            row, symbol = step - start, symbols[step]
            for state in range(hidden):
                weight, total = beliefs[step, state] * fits[row, state], np.float32(0)
                if weight > NEGLIGIBLE:
                    for following in range(hidden):
                        share = moves[symbol, state, following] * ahead[following]
                        move_counts[symbol, state, following] += weight * share
                        total += share
                behind[state] = total * fits[row, state]
            for state in range(hidden):
                ahead[state] = behind[state]
            for target in range(len(surrogate.cells)):
                for state in range(hidden):
                    cell_counts[surrogate.cells[target, step], state] += beliefs[step, state] * ahead[state]
        for state in range(hidden):
            move_counts[openings[episode], 0, state] += beliefs[start, state] * ahead[state]


def _cluster(points: Reals, size: int, random: np.random.Generator) -> Ints:
    """The nearest of up to `size` centres on the unit sphere, seeded as in k-means++."""
    some = points[: POINTS_A_CLUSTER * size]
    centres: list[Reals] = []
    distances = np.ones(len(some))
    while len(centres) < size and distances.mean() > CLOSE:
        centres.append(some[random.choice(len(some), p=distances / distances.sum())])
        distances = np.minimum(distances, np.maximum(1 - np.einsum("ij,j", some, centres[-1]), 0))
    return np.einsum("ik,jk->ij", points, np.array(centres)).argmax(axis=1)


def _likeliest_moves(surrogate: Surrogate, inputs: Inputs, states: Ints) -> NDArray[np.uint8]:
    """[symbols, states] Where each symbol most often took each state."""
    size, starts = states.max() + 1, surrogate.offsets[:-1]
    symbols, previous = np.roll(inputs.symbols[: surrogate.steps], 1).astype(np.int64), np.roll(states, 1)
    symbols[starts], previous[starts] = inputs.openings[: len(starts)], 0
    cells = (symbols * size + previous) * size + states
    votes = np.bincount(cells, minlength=len(inputs.codes) * size**2).reshape(-1, size, size)
    return (votes + votes.sum(axis=1, keepdims=True) / len(states)).argmax(axis=2).astype(np.uint8)
