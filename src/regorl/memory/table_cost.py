"""The description length of a transition table, compiled because the search asks for it at every move."""

from math import lgamma, log

import numpy as np
from numpy.typing import NDArray

from regorl.support.arrays import Flags, Floats
from regorl.support.jit import in_place, part

TABLE_RATE = 0.6  # the part of the length that counts
TABLE_SPREAD = 1.5  # pseudo-counts in the law of one symbol's moves
STAY = 0.3  # the share of those for staying put
CODING = 0.3  # nats, to say whether a symbol's moves are stated under that law or a uniform one


@part
def size_cost(size: int) -> float:
    return log(max(size * (size - 1) / 2, 1))


@part
def column_cost(targets: NDArray[np.uint8], used: Flags, tally: Floats) -> float:
    """The cost of one symbol's used moves. `tally` is scratch space, one longer than `targets`.

    A Pólya urn codes them, briefly for a symbol that changes nothing or sends most states to one place.
    """
    size, count, odds, cost = len(targets), 0, 1.0, 0.0
    for index in range(size + 1):
        tally[index] = TABLE_SPREAD * (STAY if index == size else (1 - STAY) / size)
    for state in range(size):
        if used[state]:
            target = size if targets[state] == state else np.int64(targets[state])
            odds *= (TABLE_SPREAD + count) / tally[target]
            tally[target] += 1
            count += 1
            if odds > 1e200:
                odds, cost = 1.0, cost + log(odds)
    return min(cost + log(odds), count * log(size)) + CODING * (count > 1)


@in_place
def _columns_cost(moves: NDArray[np.uint8], used: Flags, tally: Floats) -> float:
    cost = 0.0
    for symbol in range(len(moves)):
        cost += column_cost(moves[symbol], used[symbol], tally)
    return cost


def moves_cost(moves: NDArray[np.uint8], used: Flags) -> float:
    """Only the moves that the log takes have to be stated, and in any numbering of the states."""
    size = moves.shape[1]
    cost = _columns_cost(moves, used, np.empty(size + 1))
    return size_cost(size) + max(cost - lgamma(size), cost / 2)
