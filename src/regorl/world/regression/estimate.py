"""Fitting one regression, by Gauss–Newton steps on the likelihood of each outcome given those before it.

With X̃ the terms' innovations, W the outcomes' precisions and Λ a weak ridge, a step is
(X̃ᵀWX̃ + Λ)⁻¹(X̃ᵀW·residual − Λβ). For amounts this is generalised least squares, and one step is exact.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regorl.support.arrays import Floats
from regorl.world.regression.filtering import innovations, track
from regorl.world.regression.panel import Rows
from regorl.world.regression.people import People

RIDGE = 1 / 8**2  # for events: a prior of 8 log-odds for each standard deviation of a term
LEAST_NOISE = 1e-4  # as a share of the outcome's variance, so that an exact fit has a finite likelihood
TOLERANCE = 0.05  # nats
SUREST = 27.6  # log-odds: a chance of 1e-12


@dataclass(eq=False)
class Estimate:
    """A regression at given coefficients. `residuals` and `whiten` are scaled to unit noise."""

    rows: Rows
    design: Floats  # [terms, rows]
    coefficients: Floats
    people: People
    ridge: Floats  # [terms]

    def __post_init__(self) -> None:
        rows, outcomes, spread = self.rows, self.rows.outcomes, np.zeros(1)
        self.predicted = self.coefficients @ self.design
        if self.people:
            self.predicted, spread, self._gains = track(
                self.predicted,
                outcomes,
                rows.actions,
                rows.opens,
                self.people.table,
                rows.events,
                np.empty((0, 0)),
            )
        if rows.events:
            # With p the chance of what happened, (1 − p) / √(p·(1 − p)) is the root of the odds against it.
            # Single precision makes the exponential and the logarithm several times quicker.
            against = (self.predicted * rows.signs).clip(-SUREST, SUREST).astype(np.float32)
            root = np.exp(-against / 2)
            total = 1 + root * root
            self.scale, self.residuals = (root / total).astype(float), root * rows.signs
            self.by_row = -np.log(total).astype(float)
        else:
            precision, errors = 1 / (1 + spread), outcomes - self.predicted
            scale = np.sqrt(
                precision / ((precision * errors) @ errors / len(rows) + LEAST_NOISE * rows.variance)
            )
            self.scale, self.residuals = np.broadcast_to(scale, len(rows)), errors * scale
            self.by_row = np.log(scale) - self.residuals**2 / 2
        self.spread = spread
        self.likelihood = float(self.by_row.sum() - self.ridge @ self.coefficients**2 / 2)  # up to a constant

    def whiten(self, design: Floats) -> Floats:
        return self.innovations(design) * self.scale

    def innovations(self, design: Floats) -> Floats:
        """Each term, less what the filter would put down to the person."""
        if not self.people:
            return design
        return innovations(design, self._gains, self.rows.actions, self.rows.opens, self.people.table)

    @cached_property
    def white(self) -> Floats:
        return self.whiten(self.design)

    @cached_property
    def information(self) -> Floats:
        return self.white @ self.white.T

    @cached_property
    def covariance(self) -> Floats:
        information = self.information
        return np.linalg.inv(information + np.diag(self.ridge + 1e-9 * information.diagonal() + 1e-300))

    @cached_property
    def errors(self) -> Floats:
        """Standard errors: the model's, or the cluster-robust ones if larger (Liang and Zeger 1986)."""
        robust = clustered(self.rows, self.covariance @ self.white, self.residuals)
        return np.sqrt(np.maximum(self.covariance.diagonal(), robust))

    def design_effect(self, term: int) -> float:
        """How many times a coefficient's variance exceeds what independent steps would give (Kish 1965)."""
        (robust,) = clustered(self.rows, self.covariance[[term]] @ self.white, self.residuals)
        return max(robust / self.covariance[term, term], 1)

    def at(self, coefficients: Floats, people: People) -> Estimate:
        return Estimate(self.rows, self.design, coefficients, people, self.ridge)


def clustered(rows: Rows, terms: Floats, residuals: Floats) -> Floats:
    """Each term's Σ (a cluster's total of term·residual)², under the clustering that makes it largest.

    A period's luck is one shift of all its steps, so only the term's mean there counts (Moulton, 1986).
    """
    groups, *periods = rows.clusters
    shifts = [np.bincount(period, residuals) / size for period, size in zip(periods, rows.sizes, strict=True)]

    def largest(term: Floats) -> float:
        shared = (np.bincount(period, term) * shift for period, shift in zip(periods, shifts, strict=True))
        return max(float(totals @ totals) for totals in (np.bincount(groups, term * residuals), *shared))

    return np.array(list(map(largest, terms)))


def estimate(rows: Rows, design: Floats, people: People, start: Floats) -> Estimate:
    ridge = RIDGE * design.var(axis=1) + 1e-4 * (np.arange(len(design)) == 0) if rows.events else 0 * start
    best = Estimate(rows, design, start, people, ridge)
    for _ in range(30):
        gradient = best.white @ best.residuals - ridge * best.coefficients
        step = best.covariance @ gradient
        if not rows.events:
            return best.at(best.coefficients + step, people)
        if step @ gradient / 2 < TOLERANCE:
            break
        trials = (best.at(best.coefficients + step / 3**shorter, people) for shorter in range(5))
        if not (better := next((t for t in trials if t.likelihood > best.likelihood), None)):
            break
        best, gain = better, better.likelihood - best.likelihood
        if gain < TOLERANCE:
            break
    return best
