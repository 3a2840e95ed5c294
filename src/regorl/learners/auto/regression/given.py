"""What a world of regressions says of each part of a given memory."""

from collections.abc import Sequence
from math import log

import numpy as np

from regorl.learners.auto.regression.library import Library
from regorl.learners.auto.regression.trial import ScoreTests
from regorl.learners.prior.parts import SUPPORT, Finding, Part, Verdict
from regorl.world.regression.estimate import estimate
from regorl.world.regression.law import Regression
from regorl.world.regression.logged import rows_of
from regorl.world.regression.panel import Rows
from regorl.world.regression.terms import Factor, Variable, variables_of
from regorl.world.regression.world import RegressionWorld


def weigh_part(part: Part, world: RegressionWorld, library: Library) -> Verdict:
    """By what its terms gain beyond their price. If it has none, by the best one that it could have."""
    if not (variables := library.variables_of(part)):
        return Verdict(Finding.UNREAD)
    if not any(np.ptp(library.panel.value(variable)) for variable in variables):
        return Verdict(Finding.REDUNDANT)
    fitted = [
        (regression, rows)
        for law in world.laws
        for regression, rows in rows_of(law, library.panel, world.laws[0])
        if len(rows) and np.ptp(rows.outcomes)
    ]
    if using := [each for each in fitted if not set(variables).isdisjoint(variables_of(each[0].terms))]:
        evidence = sum(_loss_without(*each, variables) for each in using)
        return Verdict(Finding.SUPPORTED if evidence >= SUPPORT else Finding.OPEN, evidence, in_terms=True)
    gains = (_gain_with(*each, variables, library.actions[:8]) for each in fitted)
    return Verdict.of(max(gains, default=0.0), library.panel.steps)


def _loss_without(regression: Regression, rows: Rows, variables: Sequence[Variable]) -> float:
    own = np.array([not set(variables).isdisjoint(variables_of([term])) for term in regression.terms])
    design, start = rows.design(regression.terms), np.array(regression.coefficients)
    whole = estimate(rows, design, regression.people, start)
    rest = estimate(rows, design[~own], regression.people, np.zeros((~own).sum()))
    effect = np.mean([whole.design_effect(index) for index in np.flatnonzero(own).tolist()])
    return float((whole.likelihood - rest.likelihood) / effect - own.sum() * _price(rows))


def _gain_with(
    regression: Regression, rows: Rows, variables: Sequence[Variable], actions: Sequence[Variable]
) -> float:
    """Of one more term: a variable, alone or times an action. Choosing it costs the log of their number."""
    lines, acts = ([Factor(((each, 1.0),), 0.0) for each in some] for some in (variables, actions))
    terms = [(line, *act) for line in lines for act in [(), *zip(acts)]]
    fit = estimate(rows, rows.design(regression.terms), regression.people, np.array(regression.coefficients))
    return float(ScoreTests(fit, rows.design(terms)).gains.max() - _price(rows) - log(len(terms)))


def _price(rows: Rows) -> float:
    """Of a coefficient (Schwarz, 1978)."""
    return log(len(rows)) / 2
