"""Simulated annealing over full tables, for small machines that no short rule list describes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from regorl.learners.auto.proposing.annealing import acceptance, copy_rows
from regorl.learners.auto.proposing.inputs import Inputs, Moves
from regorl.learners.auto.proposing.surrogate import Surrogate, follow, gain
from regorl.memory.kinds.table import Table
from regorl.memory.table_cost import TABLE_RATE, column_cost
from regorl.support.arrays import Floats, Ints
from regorl.support.jit import in_place

REVISING_HEAT = 0.5  # low enough to keep most of the table that is revised


def search_table(surrogate: Surrogate, inputs: Inputs, start: int | Table, work: float, seed: int) -> Table:
    """The best table found in about `work` nanoseconds, from a table or from scratch with `start` states."""
    random, fresh = np.random.default_rng(seed), isinstance(start, int)
    table: Ints
    if isinstance(start, int):  # each symbol leads to one state, whatever came before
        table = random.integers(start, size=(len(inputs.codes), 1)).repeat(start, 1)
    else:
        table = inputs.moves(start)
    heats = np.linspace(1 if fresh else REVISING_HEAT, 0, int(work / surrogate.work(table.shape[1])))
    moves = np.ascontiguousarray(table, np.uint8)
    return inputs.table(_anneal(surrogate, inputs, moves, heats, random.random((len(heats), 4))))


def _anneal(surrogate: Surrogate, inputs: Inputs, table: Moves, heats: Floats, luck: Floats) -> Moves:
    """Redirect one move of `table` at each heat, and return the best table met."""
    size, best = table.shape[1], table.copy()
    space = (*surrogate.space(size), np.empty(size + 1), np.ones(size, bool))
    _walk(surrogate, inputs.symbols, inputs.openings, heats, luck, table, best, space)
    return best


@in_place
def _walk(
    surrogate: Surrogate,
    symbols: NDArray[np.uint32],
    openings: NDArray[np.uint32],
    heats: Floats,
    luck: Floats,
    table: Moves,
    best: Moves,
    space: tuple[Any, ...],
) -> None:
    size, (states, scratch, tally, used) = table.shape[1], space
    follow(surrogate, table, symbols, openings, states)
    fit, cost = gain(surrogate, states, size, scratch), 0.0
    for symbol in range(len(table)):
        cost += TABLE_RATE * column_cost(table[symbol], used, tally)
    best_score = fit - cost
    for move in range(len(heats)):
        symbol, state = int(luck[move, 0] * len(table)), int(luck[move, 1] * size)
        old, old_cost = table[symbol, state], column_cost(table[symbol], used, tally)
        table[symbol, state] = (old + 1 + int(luck[move, 2] * (size - 1))) % size
        follow(surrogate, table, symbols, openings, states)
        trial_fit = gain(surrogate, states, size, scratch)
        dearer = TABLE_RATE * (column_cost(table[symbol], used, tally) - old_cost)
        if luck[move, 3] < acceptance(trial_fit - fit, dearer, heats[move], best_score):
            fit, cost = trial_fit, cost + dearer
            if fit - cost > best_score:
                best_score = fit - cost
                copy_rows(table, best, len(table))
        else:
            table[symbol, state] = old
