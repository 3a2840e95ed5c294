"""The logging policy, as far as the log's columns and history show it."""

import numpy as np

from regorl.assessment.weights import history_weights
from regorl.support.arrays import Floats
from regorl.world.regression.estimate import estimate
from regorl.world.regression.law import logistic
from regorl.world.regression.panel import Panel, Rows
from regorl.world.regression.people import People

MOST_FITTED = 8  # rarer actions keep their overall share
FIT_ROWS = 12_000


class Propensity:
    """A logistic regression for each action against the rest, scaled to add up to 1."""

    def __init__(self, panel: Panel, design: Floats) -> None:
        """`design` is [terms, S], with the intercept first."""
        self._shares = np.bincount(panel.actions, minlength=panel.choices) / panel.size
        self.fitted = np.argsort(-self._shares)[
            : min(MOST_FITTED, np.count_nonzero(self._shares) - 1 + (panel.choices > 2))
        ]
        self._range = design.min(axis=1, keepdims=True), design.max(axis=1, keepdims=True)
        some = np.arange(panel.size) % -(-panel.size // FIT_ROWS) == 0
        rows = (Rows(panel, some, panel.actions == action, events=True) for action in self.fitted)
        some_design, odds = (
            design[:, some],
            np.log(self._shares[self.fitted] / (1 - self._shares[self.fitted] + 1e-9)),
        )
        starts = np.outer(odds, np.arange(len(design)) == 0)
        fits = (
            estimate(each, some_design, People(), start) for each, start in zip(rows, starts, strict=True)
        )
        self._coefficients = np.reshape([fit.coefficients for fit in fits], (-1, len(design)))

    def __call__(self, panel: Panel, design: Floats) -> Floats:
        """[actions, S]"""
        chances = np.repeat(self._shares[:, None], panel.size, axis=1)
        chances[self.fitted] = logistic(self._coefficients @ design.clip(*self._range)).clip(1e-6, 1 - 1e-6)
        if len(chances) == 2 and len(self.fitted):
            chances[1 - self.fitted[0]] = 1 - chances[self.fitted[0]]
        if (allowed := panel.steps.episodes.allowed) is not None:
            chances = (chances + 1e-12) * allowed.T
        return chances / chances.sum(axis=0).clip(1e-300)


def stabilised_weights(panel: Panel, propensities: Floats) -> Floats:
    """[S] Weighted by these, the log's actions depend only on what the `propensities` read."""
    if (logged := panel.steps.episodes.probabilities) is None:
        return np.ones(panel.size)
    return history_weights(propensities[panel.actions, np.arange(panel.size)] / logged, panel.times)
