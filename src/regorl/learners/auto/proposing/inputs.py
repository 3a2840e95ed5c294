"""The input symbols of a transition table, as arrays for the kernels."""

from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from regorl.log.labels import MISSING
from regorl.memory.events import Event, is_after
from regorl.memory.kinds.table import Table
from regorl.memory.steps import Steps
from regorl.support.arrays import Ints, spelled

type Moves = NDArray[np.uint8]  # [symbols, states]


class Inputs(NamedTuple):
    """The symbols that a table over some fields reads."""

    fields: tuple[int, ...]
    codes: list[tuple[int, ...]]  # of the steps' symbols, then of the openings' (`after` fields alone)
    symbols: NDArray[np.uint32]  # [steps]
    openings: NDArray[np.uint32]  # [episodes]

    def table(self, moves: Moves) -> Table:
        """The component for moves[symbol, state], in which an opening is a move from state 0."""
        first, later = int(self.openings.min()), list(map(is_after, self.fields))
        # A step whose next observation was not logged is an episode's last, so its move was never tested.
        tested = [symbol for symbol in range(first) if MISSING not in compress(self.codes[symbol], later)]
        rows = tuple(map(tuple, moves[tested].T.tolist()))
        openings = tuple(zip(self.codes[first:], moves[first:, 0].tolist(), strict=True))
        return Table(self.fields, tuple(self.codes[symbol] for symbol in tested), rows, openings)

    def moves(self, table: Table) -> Ints:
        """The reverse of `table`."""
        first, states = int(self.openings.min()), np.arange(table.size)[:, None]
        steps = Event(zip(self.fields, np.transpose(self.codes[:first]), strict=True))
        opening = [dict(table.openings).get(codes, 0) for codes in self.codes[first:]]
        return np.hstack([table.advance(states, steps), np.tile(opening, (table.size, 1))]).T


def find_inputs(steps: Steps, fields: tuple[int, ...]) -> Inputs:
    symbols, codes = spelled([steps[field] for field in fields], steps.count)
    openings, firsts = spelled([steps.openings[f] for f in fields if is_after(f)], len(steps.episodes))
    return Inputs(fields, codes + firsts, symbols.astype(np.uint32), openings.astype(np.uint32) + len(codes))
