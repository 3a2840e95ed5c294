"""Improving a large table: correct many moves in one pass, and remove the states that do not pay."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from regorl.learners.auto.proposing.inputs import Inputs, Moves
from regorl.learners.auto.proposing.surrogate import Surrogate, follow, gain
from regorl.memory.table_cost import TABLE_RATE, moves_cost
from regorl.support.arrays import Floats
from regorl.support.jit import in_place

PATIENCE = 3  # removals in a row that may lower the score
PASSES = 6  # of correction
REDIRECTED = 0.6  # the share of the moves that one pass may change


class Checked(NamedTuple):
    moves: Moves
    score: float
    gains: Floats  # [symbols, states, targets]
    uses: Floats  # [symbols, states]


def shrink(surrogate: Surrogate, inputs: Inputs, moves: Moves, random: np.random.Generator) -> Moves:
    """The best table met while the weakest state is removed again and again."""
    best = latest = correct(surrogate, inputs, moves, random)
    setbacks = 0
    while setbacks < PATIENCE and latest.moves.shape[1] > 2:
        latest = correct(surrogate, inputs, _without_weakest(latest), random, passes=2)
        best, setbacks = (latest, 0) if latest.score > best.score else (best, setbacks + 1)
    return best.moves


def correct(
    surrogate: Surrogate, inputs: Inputs, moves: Moves, random: np.random.Generator, passes: int = PASSES
) -> Checked:
    """The best table met while moves are redirected to where they gain."""
    size, found = moves.shape[1], []
    states, counts = surrogate.space(size)
    for _ in range(passes):
        follow(surrogate, moves, inputs.symbols, inputs.openings, states)
        fit = gain(surrogate, states, size, counts)
        laws = _log_laws(surrogate, counts.reshape(size, -1).T)
        gains, uses, space = (
            np.zeros((*moves.shape, size)),
            np.zeros(moves.shape),
            np.empty((2, size), np.float32),
        )
        _add_gains(surrogate, moves, inputs.symbols, inputs.openings, states, laws, gains, uses, space)
        # Other things equal, go where the symbol takes other states: it is cheaper to describe.
        others = (moves[:, :, None] == np.arange(size)) * (uses[:, :, None] > 0)
        gains += np.log(others.sum(axis=1, keepdims=True) - others + 1 / size)
        found.append(Checked(moves, fit - TABLE_RATE * moves_cost(moves, uses > 0), gains, uses))
        wanted = gains.argmax(axis=2).astype(np.uint8)
        if (wanted == moves).all():
            break
        # Gains assume that the other moves stay, so only some change at once.
        moves = np.where((random.random(moves.shape) < REDIRECTED) | (uses == 0), wanted, moves)
    return max(reversed(found), key=lambda checked: checked.score)


def _log_laws(surrogate: Surrogate, counts: NDArray[np.uint32]) -> NDArray[np.float32]:
    """[cells, states] The log chance of each cell's outcome, smoothed towards its context's."""
    starts = np.append(0, surrogate.context_starts[:-1])
    totals = np.add.reduceat(counts, starts).repeat(np.diff(surrogate.context_starts, prepend=0), axis=0)
    pooled = (counts.sum(axis=1, keepdims=True) + 1) / (totals.sum(axis=1, keepdims=True) + 1)
    return np.ascontiguousarray(np.log((counts + pooled) / (totals + 1)), np.float32)


def _without_weakest(checked: Checked) -> Moves:
    """Remove the state whose incoming moves lose least by going elsewhere, and any that nothing reaches."""
    moves, _, gains, uses = checked
    size = moves.shape[1]
    own = moves[:, :, None] == np.arange(size)
    losses = gains[own].reshape(moves.shape) - np.where(own, -np.inf, gains).max(axis=2)
    costs = np.bincount(moves.ravel(), (losses * (uses > 0)).ravel(), size)
    gone = np.bincount(moves.ravel(), uses.ravel(), size) == 0
    gone[np.where(gone, np.inf, costs)[1:].argmin() + 1] = True
    gone[0] = False  # it reads the opening
    kept = np.flatnonzero(~gone)
    return np.ascontiguousarray(np.where(own, np.inf, gains)[:, kept][:, :, kept].argmax(axis=2), np.uint8)


@in_place
def _add_gains(
    surrogate: Surrogate,
    moves: Moves,
    symbols: NDArray[np.uint32],
    openings: NDArray[np.uint32],
    states: NDArray[np.uint32],
    laws: NDArray[np.float32],
    gains: Floats,
    uses: Floats,
    space: NDArray[np.float32],
) -> None:
    """`gains` gets the log likelihood of what follows each move, had it gone to each target.

    One backward pass gives them all. `uses` gets how often each move was taken.
    """
    size, rest, earlier = np.uint64(moves.shape[1]), space[0], space[1]
    for episode in range(len(surrogate.offsets) - 1):
        start, stop = np.uint64(surrogate.offsets[episode]), np.uint64(surrogate.offsets[episode + 1])
        for state in range(size):
            rest[state] = 0
        for back in range(stop - start):
            step = stop - back - np.uint64(1)
            symbol, now = symbols[step], states[step]
            uses[symbol, now] += back > 0
            for state in range(size):
                gains[symbol, now, state] += rest[state]
            for state in range(size):
                earlier[state] = rest[moves[symbol, state]]
            for target in range(len(surrogate.cells)):
                for state in range(size):
                    earlier[state] += laws[surrogate.cells[target, step], state]
            rest, earlier = earlier, rest
        uses[openings[episode], 0] += 1
        for state in range(size):
            gains[openings[episode], 0, state] += rest[state]
