"""From a structure, which names the terms, to a world with coefficients."""

from collections.abc import Callable
from copy import replace

import numpy as np

from regorl.support.arrays import Floats
from regorl.world.regression.estimate import Estimate, estimate
from regorl.world.regression.law import Law, Regression
from regorl.world.regression.logged import divided
from regorl.world.regression.panel import Panel, Rows
from regorl.world.regression.world import RegressionWorld

QUANTILES = 50
RANGES = 5


def fit_world(structure: RegressionWorld, panel: Panel) -> RegressionWorld:
    """The same terms and traits, with coefficients and noise fitted to these steps."""
    return replace(structure, laws=tuple(fit_law(law, panel, structure.laws[0]) for law in structure.laws))


def fit_law(
    law: Law, panel: Panel, reward: Law, revise: Callable[[Regression, Rows], Regression] = lambda r, _: r
) -> Law:
    """Fit each regression on its own rows, after `revise` has had the chance to change its terms."""
    branches = []
    for branch, values, left, inside in divided(law, panel, reward):
        within = values[inside]
        if branch.chance and left.any():
            rows = Rows(panel, left, inside, events=True)
            branch = replace(branch, chance=_fitted(revise(branch.chance, rows), rows)[0])
        if branch.amount and inside.any():
            rows = Rows(panel, inside, values, events=False)
            amount, fit = _fitted(revise(branch.amount, rows), rows)
            residuals = (rows.outcomes - fit.predicted) / np.sqrt(1 + fit.spread)
            branch = replace(branch, amount=amount, spreads=_spreads(fit.predicted, residuals))
            within = residuals / branch.scale(fit.predicted)
        if branch.low is not None and len(within):
            branch = replace(branch, noise=_quantiles(within, panel.is_labelled(law.field)))
        branches.append(branch)
    return replace(law, branches=tuple(branches))


def _fitted(regression: Regression, rows: Rows) -> tuple[Regression, Estimate]:
    start = np.array(regression.coefficients or [0.0] * len(regression.terms))
    fit = estimate(rows, rows.design(regression.terms), regression.people, start)
    scale = fit.errors / np.sqrt(fit.covariance.diagonal())
    covariance = tuple(map(tuple, (fit.covariance * np.outer(scale, scale)).tolist()))
    noise = 1.0 if rows.events else float(np.mean(1 / fit.scale**2 / (1 + fit.spread)))
    return Regression(regression.terms, tuple(fit.coefficients.tolist()), covariance, fit.people, noise), fit


def _spreads(predicted: Floats, residuals: Floats) -> tuple[tuple[float, float], ...]:
    """The noise's scale in each of a few ranges of the prediction, relative to its overall scale."""
    parts = np.array_split(np.argsort(predicted), max(min(RANGES, len(predicted) // 200), 1))
    if len(parts) < 2 or not residuals.std() or not np.ptp(predicted):
        return ()
    scales = [float(max(residuals[part].std() / residuals.std(), 0.05)) for part in parts]
    return tuple((float(predicted[part].mean()), scale) for part, scale in zip(parts, scales, strict=True))


def _quantiles(values: Floats, labels: bool) -> tuple[float, ...]:
    """Equally likely values that stand for them all. Numbers keep their mean."""
    if not np.ptp(values):
        return (float(values[0]),)
    shares = np.linspace(0, len(values), QUANTILES + 1)
    ordered = np.sort(values)
    if labels:
        return tuple(ordered[((shares[1:] + shares[:-1]) / 2).astype(int)].tolist())
    totals = np.interp(shares, np.arange(len(values) + 1), np.cumulative_sum(ordered, include_initial=True))
    return tuple((np.diff(totals) / np.diff(shares)).tolist())
