"""A law on a log: the steps that each of its regressions explains, and what its filters make of them."""

from collections.abc import Iterator

import numpy as np

from regorl.memory.numbers.signals import bounded
from regorl.support.arrays import Flags, Floats
from regorl.world.regression.filtering import track
from regorl.world.regression.law import Branch, Law, Regression
from regorl.world.regression.panel import Panel, Rows
from regorl.world.structure import END


def rows_of(law: Law, panel: Panel, reward: Law) -> Iterator[tuple[Regression, Rows]]:
    """Each of a law's regressions, with the steps that it explains."""
    for branch, values, left, inside in divided(law, panel, reward):
        if branch.chance:
            yield branch.chance, Rows(panel, left, inside, events=True)
        if branch.amount:
            yield branch.amount, Rows(panel, inside, values, events=False)


def estimates_along(reward: Law, panel: Panel, actions: int) -> Iterator[tuple[Regression, Floats]]:
    """Each regression that tracks the person, and its filter's numbers [slots, S] before each step."""
    ranges = [
        (branch.low, branch.high)
        for branch in reward.branches
        for part in (branch.chance, branch.amount)
        if part
    ]
    for (regression, rows), (low, high) in zip(rows_of(reward, panel, reward), ranges, strict=True):
        if people := regression.people:
            held = np.tile(people.start(actions), (len(rows) + 1, 1))
            if len(rows):
                fixed = np.array(regression.coefficients) @ rows.design(regression.terms)
                outcomes = rows.outcomes if rows.events else bounded(rows.outcomes, low, high, 0.0)
                track(fixed, outcomes, rows.actions, rows.opens, people.table, rows.events, held[1:])
            # The numbers stay as the episode's last row left them.
            seen = rows.index.searchsorted(np.arange(panel.size))
            yield regression, held[seen * (seen > seen[np.arange(panel.size) - panel.times])].T


def divided(law: Law, panel: Panel, reward: Law) -> Iterator[tuple[Branch, Floats, Flags, Flags]]:
    """Each branch, the outcomes, the steps that no earlier branch took, and those that this one takes."""
    values, left = panel.outcome(law.field)
    if law.field == END:
        left = left & ~np.array([branch.ends for branch in reward.branches])[reward.classes(panel.rewards)]
    classes = law.classes(values)
    for own, branch in enumerate(law.branches):
        yield (
            branch,
            values,
            left & (classes >= own),
            left & (classes == own) & (np.isnan(values) == (branch.low is None)),
        )
