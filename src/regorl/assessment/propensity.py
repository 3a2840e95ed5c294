"""The logging policy, as far as the log's columns and history show it."""

from collections.abc import Iterable
from itertools import batched, count

import numpy as np

from regorl.assessment.weights import history_weights
from regorl.support.arrays import Floats
from regorl.world.regression.estimate import estimate
from regorl.world.regression.law import logistic
from regorl.world.regression.panel import Panel, Rows
from regorl.world.regression.people import People

MOST_FITTED = 8  # rarer actions keep their overall share
FIT_ROWS = 12_000
TERMS_AT_ONCE = 16


class Propensity:
    """A logistic regression for each action against the rest, scaled to add up to 1."""

    def __init__(self, panel: Panel, terms: Iterable[Floats]) -> None:
        """`terms` are [S] each, with the intercept first."""
        self._shares = np.bincount(panel.actions, minlength=panel.choices) / panel.size
        self.fitted = np.argsort(-self._shares)[
            : min(MOST_FITTED, np.count_nonzero(self._shares) - 1 + (panel.choices > 2))
        ]
        some = np.arange(panel.size) % -(-panel.size // FIT_ROWS) == 0
        kept, *self._ranges = zip(*((term[some], term.min(), term.max()) for term in terms), strict=True)
        design, self._coefficients = np.array(kept), np.zeros((len(self.fitted), len(kept)))
        for coefficients, action in zip(self._coefficients, self.fitted, strict=True):
            coefficients[0] = np.log(self._shares[action] / (1 - self._shares[action] + 1e-9))
            rows = Rows(panel, some, panel.actions == action, events=True)
            coefficients[:] = estimate(rows, design, People(), coefficients).coefficients

    def __call__(self, panel: Panel, terms: Iterable[Floats]) -> Floats:
        """[actions, S]"""
        chances, odds = (
            np.repeat(self._shares[:, None], panel.size, axis=1),
            np.zeros((len(self.fitted), panel.size)),
        )
        held = map(np.clip, terms, *self._ranges, strict=True)
        for first, some in zip(count(0, TERMS_AT_ONCE), batched(held, TERMS_AT_ONCE, strict=False)):
            odds += self._coefficients[:, first : first + len(some)] @ np.array(some)
        chances[self.fitted] = logistic(odds).clip(1e-6, 1 - 1e-6)
        if len(chances) == 2 and len(self.fitted):
            chances[1 - self.fitted[0]] = 1 - chances[self.fitted[0]]
        if (allowed := panel.steps.episodes.allowed) is not None:
            chances = (chances + 1e-12) * allowed.T
        chances /= chances.sum(axis=0).clip(1e-300)
        return chances


def stabilised_weights(panel: Panel, propensities: Floats) -> Floats:
    """[S] Weighted by these, the log's actions depend only on what the `propensities` read."""
    if (logged := panel.steps.episodes.probabilities) is None:
        return np.ones(panel.size)
    return history_weights(propensities[panel.actions, np.arange(panel.size)] / logged, panel.times)
