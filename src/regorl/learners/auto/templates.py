"""Kinds of memory that are common and few enough to try one by one: lags, registers and clocks."""

from collections.abc import Iterator

import numpy as np

from regorl.automaton.components import Clock, Lag, Register
from regorl.automaton.events import ACTION, REWARD, before
from regorl.automaton.product import Component
from regorl.learners.auto.evidence import Evidence
from regorl.learners.auto.guide import Guide, gain

LARGEST = 20_000  # states of one lag
COMMON_CODES = 8  # of a field, tried as a register's trigger
CLOCK_CUTS = 32


def templates(evidence: Evidence) -> Iterator[Component]:
    fields = [ACTION, REWARD, *(before(column) for column in evidence.columns if column < evidence.observed)]
    fields = [field for field in fields if evidence.codes[field] > 1]
    longest = int(evidence.steps.episodes.lengths.max())
    for field in fields:
        codes = evidence.codes[field]
        yield from (
            Lag(field, codes, back) for back in range(1, min(longest, 12)) if (codes + 1) ** back <= LARGEST
        )
        if codes**2 <= 50 * LARGEST:
            yield Register(field, codes, "first")
        for trigger in fields if codes <= 64 else ():
            counts = np.bincount(evidence.steps[trigger])
            for code in np.argsort(-counts, kind="stable")[
                : min(COMMON_CODES, np.count_nonzero(counts))
            ].tolist():
                if codes > 2 or trigger != field:
                    yield Register(field, codes, "last", ((trigger, code),), unless=trigger == field)
    cuts = np.unique(np.linspace(0, longest, CLOCK_CUTS + 1).round().astype(int))[1:-1].tolist()
    yield from (Clock((cut,)) for cut in cuts)
    yield from (Clock((cut, cut + 1)) for cut in cuts if cut + 1 in cuts)
    if len(cuts) > 2:
        yield Clock(tuple(cuts))


def promise(evidence: Evidence, guide: Guide, component: Component) -> float:
    """The guide's estimate of the component's gain."""
    values = evidence.values(component).view(np.uint32)
    size = int(values.max()) + 1
    if size * len(guide.term_starts) > 100 * guide.steps:  # too fine to be supported
        return -np.inf
    return gain(guide, values, size, np.empty(size * len(guide.term_starts), np.uint32))
