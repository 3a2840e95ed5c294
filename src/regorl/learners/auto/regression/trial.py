"""A regression under construction, and the price of its terms in nats."""

from collections.abc import Mapping, Sequence
from math import log

import numpy as np

from regorl.learners.auto.regression.library import Library
from regorl.learners.auto.regression.screen import Screen
from regorl.support.arrays import Floats
from regorl.world.regression.estimate import Estimate, clustered, estimate
from regorl.world.regression.panel import Rows
from regorl.world.regression.people import People
from regorl.world.regression.terms import Chosen, Factor, Term, Variable, variables_of

# A coefficient costs ½·log(rows) − 1, near Schwarz's (1978) criterion.
FACTOR, KNOT = 2.0, 2.0  # for each further factor or summand, and at least for each number in a hinge or step
MAIN_EFFECT = 1.0  # an action's own effect is what the log is read for, so a little evidence will do
FEW_EVENTS = 10  # but not for an event rarer than this, such as a huge reward
WORK = 1.5e8  # for one search: rows times the terms and parents, added up over all that it tries
MANY_TERMS = 24
HOPELESS = 0.2  # nats: a change that seems to fall so far short is not fitted


class Trial:
    def __init__(
        self, rows: Rows, library: Library, prices: Mapping[Variable, float], screen: Screen
    ) -> None:
        self.rows, self.library, self.prices, self.screen = rows, library, prices, screen
        self.terms: list[Term] = [()]
        self.fit = estimate(rows, rows.design(self.terms), People(), np.zeros(1))
        self.work = WORK
        self.barred: set[Variable] = set()
        self.sums, self._coefficient = True, max(log(len(rows)) / 2 - 1, MAIN_EFFECT)
        rare = rows.events and min(rows.outcomes.sum(), len(rows) - rows.outcomes.sum()) < FEW_EVENTS
        self._main = self._coefficient if rare else MAIN_EFFECT

    def price(self, terms: Sequence[Term]) -> float:
        bent = [len(f.inputs) for f in {f for term in terms for f in term} if self.is_bent(f)]
        price = sum(
            self.prices[v] if v in self.prices else self.library.price(v) for v in variables_of(terms)
        )
        price += sum(max(KNOT, self._coefficient) * summands + FACTOR * (summands - 1) for summands in bent)
        for term in terms[1:]:
            main = (
                len(term) == 1
                and isinstance(term[0].inputs[0][0], Chosen)
                and not self.fit.people.effect.variance
            )
            price += self._main if main else self._coefficient + FACTOR * (len(term) - 1)
        return price

    def work_of(self, terms: Sequence[Term]) -> float:
        """Of a fit. With many terms, it goes with their pairs."""
        return len(self.rows) * len(terms) * max(len(terms) / MANY_TERMS, 1)

    def adopt(self, terms: list[Term]) -> bool:
        """Take these terms in place of its own, if that pays."""
        if self.work < -WORK / 4:
            return False
        self.work -= self.work_of(terms)
        start = np.append(self.fit.coefficients, np.zeros(len(terms) - len(self.terms)))
        changed = [index for index, term in enumerate(terms) if [term] != self.terms[index : index + 1]]
        new = self.rows.design([terms[index] for index in changed])
        needed = self.price(terms) - self.price(self.terms) + 0.1
        if _promise(self.fit, new, changed) < needed - HOPELESS:
            return False
        design = np.empty((len(terms), len(self.rows)))
        design[: len(self.terms)], design[changed] = self.fit.design, new
        trial = estimate(self.rows, design, self.fit.people, start)
        if better := trial.likelihood - self.fit.likelihood > needed:
            self.terms, self.fit = terms, trial
        return better

    def is_bent(self, factor: Factor) -> bool:
        """Whether it has a knot to choose, and is not just a line, "is" or "is not"."""
        return factor.shape != "line" and (
            len(factor.inputs) > 1 or not self.screen.is_flag(factor.inputs[0][0])
        )


def _promise(fit: Estimate, new: Floats, changed: list[int]) -> float:
    """What `new` terms in the `changed` places would gain under the same weights and filter."""
    white, kept = fit.whiten(new), [index for index in range(len(fit.white)) if index not in changed]
    dropped = fit.coefficients.copy()
    dropped[kept] = 0
    target, cross = fit.residuals + dropped @ fit.white, white @ fit.white.T
    gram = np.empty((len(kept) + len(new),) * 2)
    gram[: len(kept)] = np.hstack([fit.information[kept][:, kept], cross.T[kept]])
    gram[len(kept) :] = np.hstack([cross[:, kept], white @ white.T])
    scores = np.append((fit.white @ target)[kept], white @ target)
    explained = scores @ np.linalg.solve(gram + np.diag(1e-9 * gram.diagonal() + 1e-300), scores)
    return float(fit.residuals @ fit.residuals - target @ target + explained) / 2


class ScoreTests:
    """For each candidate term, the gain in nats of adding it to a fit."""

    def __init__(self, fit: Estimate, design: Floats) -> None:
        self._fit, self._white = fit, (white := fit.whiten(design))
        cross, squares = white @ fit.white.T, np.vecdot(white, white)
        self._mimics = mimics = cross @ fit.covariance  # each one's regression on the fit's terms
        left = (squares - np.vecdot(mimics, 2 * cross - mimics @ fit.information)).clip(0)
        scores = white @ fit.residuals - mimics @ (fit.white @ fit.residuals)
        self._slopes = scores / (left + 1e-7 * squares + 1e-300)
        self.gains = self._slopes * scores / 2

    def design_effect(self, index: int) -> float:
        left = self._white[index] - self._mimics[index] @ self._fit.white
        (robust,) = clustered(self._fit.rows, left[None], self._fit.residuals - self._slopes[index] * left)
        return max(robust / (left @ left + 1e-300), 1)
