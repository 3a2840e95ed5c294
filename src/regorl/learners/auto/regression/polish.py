"""Small changes to a regression's terms: a memory for a close one, another form, a knot moved."""

from collections.abc import Sequence
from copy import replace
from math import copysign

import numpy as np

from regorl.learners.auto.regression.screen import between
from regorl.learners.auto.regression.trial import KNOT, ScoreTests, Trial
from regorl.world.regression.terms import MAX_FACTORS, Factor, Term, Variable, variables_of


def polish(trial: Trial, terms: Sequence[Term]) -> None:
    """Try changes to some of the trial's terms: the last one, or all."""
    for variable in variables_of(terms):
        if variable.memories and trial.prices.get(variable) != 0 and variable not in trial.library.present:
            for other in [*trial.screen.alike(variable, 3), *trial.library.twins(variable)]:
                variable = other if _swap(trial, variable, other) else variable
            for by in (1, -1):
                while _swap(trial, variable, variable.shifted(by)):
                    variable = variable.shifted(by)
    reshaped = (each for each in terms if len(each) > 1 or any(map(trial.is_bent, each)))
    for term, place in [(each, place) for each in reshaped for place in range(len(each))]:
        for form in trial.screen.forms(term[place].inputs[0][0]) if term in trial.terms else ():
            changed = (*term[:place], form, *term[place + 1 :])
            if changed != term and trial.adopt([changed if t == term else t for t in trial.terms]):
                break
    for factor in dict.fromkeys(f for term in trial.terms[-len(terms) :] for f in term):
        if trial.is_bent(factor) and factor.shape != "match":
            (_bend if factor.shape == "hinge" else _slide)(trial, factor)


def _swap(trial: Trial, old: Variable, new: Variable) -> bool:
    """Put one variable in another's place, at the same mean and spread."""
    if new == old or new in trial.barred or old not in variables_of(trial.terms):
        return False
    was, now = trial.rows.value(old), trial.rows.value(new)
    if not np.ptp(now) or trial.screen.is_flag(old) != trial.screen.is_flag(new):
        return False
    ratio = copysign(was.std() / now.std(), (was - was.mean()) @ now)
    shift = float(was.mean() - ratio * now.mean())

    def swapped(factor: Factor) -> Factor:
        inputs = tuple((new, weight * ratio) if v == old else (v, weight) for v, weight in factor.inputs)
        return Factor(inputs, factor.offset + shift * dict(factor.inputs).get(old, 0), factor.shape)

    return trial.adopt([tuple(map(swapped, term)) for term in trial.terms])


def _slide(trial: Trial, factor: Factor) -> None:
    """Move a step by ever smaller shares of the rows."""
    values = np.sort(factor.inner(trial.rows.value) - factor.offset)
    for share in (0.12, 0.06, 0.03, 0.01, 0.004):
        rank = np.searchsorted(values, -factor.offset)
        for moved in np.take(
            values, (rank + np.array([share, -share]) * len(values)).astype(int), mode="clip"
        ):
            other = replace(factor, offset=-between(values, moved))
            if other != factor and trial.adopt(_replaced(trial, factor, other)):
                factor = other
                break


def _bend(trial: Trial, factor: Factor) -> None:
    """Move a hinge by Gauss–Newton steps, and see whether it should turn on one more variable."""
    rows, moved = trial.rows, True
    for widen in (False, True, False, False, True, False):
        if not (trial.sums if widen else moved):
            continue
        fit, inputs, moved = trial.fit, dict(factor.inputs), False
        within = [index for index, term in enumerate(trial.terms) if factor in term]
        others = rows.design([tuple(f for f in trial.terms[index] if f != factor) for index in within])
        slope = fit.coefficients[within] @ others * (factor.value(rows.value) > 0)
        free, added = list(inputs)[1:], []
        if widen:
            offered = dict.fromkeys(variables_of(trial.terms) + trial.library.present[:8])
            values = {v: rows.value(v) for v in offered if v not in inputs and not trial.screen.is_flag(v)}
            if not values or len(inputs) == MAX_FACTORS:
                continue
            gains = ScoreTests(fit, slope * np.array([x - x.mean() for x in values.values()])).gains
            if gains.max() < KNOT:
                continue
            free.append(list(values)[gains.argmax()])
            added = [term for term in [(trial.screen.forms(free[-1])[0],)] if term not in trial.terms]
        white = fit.whiten(
            np.vstack([fit.design, rows.design(added), slope, *(slope * rows.value(v) for v in free)])
        )
        gram = white @ white.T
        step = np.linalg.solve(gram + np.diag(1e-7 * gram.diagonal() + 1e-300), white @ fit.residuals)
        for length in (1.0, 0.4):
            offset, *weights = (length * step[-1 - len(free) :]).tolist()
            turned = inputs | {v: inputs.get(v, 0) + weight for v, weight in zip(free, weights, strict=True)}
            bent = Factor(tuple(turned.items()), factor.offset + offset, "hinge")
            if moved := trial.adopt(_replaced(trial, factor, bent) + added):
                factor = bent
                break


def _replaced(trial: Trial, old: Factor, new: Factor) -> list[Term]:
    return [tuple(new if factor == old else factor for factor in term) for term in trial.terms]
