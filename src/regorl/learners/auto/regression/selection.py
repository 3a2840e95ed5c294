"""Choosing one regression's terms: a local search on the log-likelihood less a description length.

Terms are added one at a time and pruned, as in Friedman (1991), and polished in between. A term's evidence
is divided by its design effect, so that steps which share their luck count once.
"""

from collections.abc import Sequence
from copy import copy
from heapq import nlargest
from itertools import chain, product

import numpy as np

from regorl.learners.auto.regression.library import Library
from regorl.learners.auto.regression.polish import polish
from regorl.learners.auto.regression.screen import CELLS, Screen
from regorl.learners.auto.regression.traits import score, tune
from regorl.learners.auto.regression.trial import WORK, ScoreTests, Trial
from regorl.memory.events import ACTION, REWARD
from regorl.memory.numbers import Elapsed, Memory
from regorl.support.arrays import Floats
from regorl.world.regression.estimate import estimate
from regorl.world.regression.law import Regression
from regorl.world.regression.panel import Rows
from regorl.world.regression.terms import (
    MAX_FACTORS,
    Ahead,
    Chosen,
    Factor,
    Held,
    Own,
    Term,
    Variable,
    variables_of,
)
from regorl.world.structure import END

MOST_TERMS = 24  # and one for each action
EXOGENOUS_TERMS = 3  # suffice for a column that no action seems to move
FEW_ACTIONS, CLEAR = 8, 2.0  # among more actions, all effects of so many nats enter together
COARSE_TERMS, FINE_SHARE = 8, 0.002  # or a process with little noise would take terms without end
MATERIAL = 0.004  # nats a step that a term must add to a column's law, which bears on the return indirectly


def select(
    rows: Rows, library: Library, known: Sequence[Variable], field: int, hints: Sequence[Factor] = ()
) -> tuple[Regression, Floats]:
    """The regression, and its gain in nats: net of its price, and gross.

    `known` variables are in the state already, and cost no more. The search starts from the `hints`.
    """
    prices = library.prices | dict.fromkeys(known, 0.0)
    search = Selection(
        rows, library, prices, Screen(rows, list(prices), CELLS // (4 if field > REWARD else 1))
    )
    marginal, least = search.fit.likelihood, MATERIAL * len(rows) * (field > REWARD)
    for hint in hints:  # before the filter, which would take their effect for a drifting person
        search.adopt([*search.terms, (hint,)])
    personal = field == REWARD and not rows.opens.all()
    if personal:
        # Past rewards can pass for a person, so the filter comes before them.
        search.barred = {
            v for v in prices if any(map(_recalls_rewards, v.memories)) and v not in library.beliefs
        }
        if not library.beliefs:
            search.fit = tune(search.fit, library.exchangeable)
    if len(library.actions) > FEW_ACTIONS:
        search.add_actions()
    # A greedy search depends on what it meets first: a product can hide a kink in a sum, and the reverse.
    search.work = WORK if field in (REWARD, END) else WORK / 4
    rivals = [copy(search) for _ in range(3)]
    rivals[0].grow(least, sums=False)
    cheap = rivals[0].work > search.work / 2
    if cheap and len(rivals[0].terms) > 2 and field != ACTION and (field <= REWARD or rivals[0].is_steered):
        rivals[1].grow(least, products=False)
        rivals[1].grow(least)
        rivals[0].grow(least)
    # A variable that holds both the action and a memory can hide their product.
    if cheap and field == REWARD and any(isinstance(v, Ahead | Own) for v in variables_of(rivals[0].terms)):
        rivals[2].barred = search.barred | {v for v in prices if isinstance(v, Ahead | Own)}
        rivals[2].grow(least, sums=False)
    search = max(rivals, key=Selection.score)
    if personal:
        search.fit, search.barred = tune(search.fit, library.exchangeable), set()
        search.work = max(search.work, WORK / 3)
        tuned = search.fit
        search.grow(least)
        if search.fit is not tuned:
            search.fit = tune(search.fit, library.exchangeable)
        search.prune()
    if field == REWARD:
        search.complete_actions()
    found = Regression(tuple(search.terms), tuple(search.fit.coefficients.tolist()), people=search.fit.people)
    return found, np.array([search.score(), search.fit.likelihood]) - marginal


def welcomes(regression: Regression, rows: Rows, library: Library, offered: Sequence[Variable]) -> bool:
    """Whether the best further term of a fitted regression has one of the `offered` variables."""
    prices = library.prices | dict.fromkeys(variables_of(regression.terms), 0.0)
    search = Selection(rows, library, prices, Screen(rows, offered))
    search.terms, search.sums = list(regression.terms), False
    search.fit = estimate(
        rows, rows.design(search.terms), regression.people, np.array(regression.coefficients)
    )
    return not set(offered).isdisjoint(variables_of([search.add(set(), 0.0) or ()]))


def _recalls_rewards(memory: Memory) -> bool:
    return not isinstance(memory, Elapsed) and any(signal.field == REWARD for signal in memory.signals[:1])


class Selection(Trial):
    products = True

    def score(self) -> float:
        return score(self.fit) - self.price(self.terms)

    @property
    def is_steered(self) -> bool:
        """Whether a term depends on actions or rewards."""
        return any(
            not isinstance(v, Held) or {ACTION, REWARD} & {*v.memory.reads} for v in variables_of(self.terms)
        )

    def grow(self, least: float, *, products: bool = True, sums: bool = True) -> None:
        """Add terms that gain more than their price, and `least`."""
        self.products, self.sums, tried, before = products, sums, set[frozenset[Factor]](), self.terms
        most = min(MOST_TERMS + self.rows.panel.choices, len(self.rows) // 5)
        while (
            len(self.terms) < most
            and self.work > 0
            and len(tried) < 2 * most
            and (term := self.add(tried, max(least, self._fine)))
        ):
            polish(self, [term])
            self.prune()
            if least and len(self.terms) > EXOGENOUS_TERMS and not self.is_steered:
                return
        if self.terms != before or sums:
            polish(self, self.terms)
            self.prune()

    def add_actions(self) -> None:
        """The effects of many actions at once. They hardly overlap, and one at a time would take long."""
        terms = [(self.screen.forms(action)[:2][-1],) for action in self.library.actions]
        gains = ScoreTests(self.fit, self.rows.design(terms)).gains
        room = len(self.rows) // 10
        clear = [terms[i] for i in np.argsort(-gains)[: min(len(terms) - 2, room)] if gains[i] > CLEAR]
        if len(clear) > 1 and self.adopt([*self.terms, *clear]):
            self.prune()

    def complete_actions(self) -> None:
        """Once one action has an effect of its own, give each one, or a tie would hide the best guess."""
        each = [action for action in self.library.actions if self.screen.is_flag(action)][1:]
        alone = variables_of(term for term in self.terms if len(term) == 1)
        if 1 < len(each) <= FEW_ACTIONS and not set(alone).isdisjoint(self.library.actions[: len(each) + 1]):
            missing = [action for action in self.library.actions[: len(each) + 1] if action not in alone]
            self.terms = [*self.terms, *((self.screen.forms(action)[1],) for action in missing[1:])]
            start = np.append(self.fit.coefficients, np.zeros(len(missing[1:])))
            self.fit = estimate(self.rows, self.rows.design(self.terms), self.fit.people, start)

    @property
    def _fine(self) -> float:
        """What each further term of a long regression must add: a small share of the variance, in nats."""
        if len(self.terms) <= COARSE_TERMS:
            return 0.0
        signal = len(self.rows) if self.rows.events else self.rows.variance * self.fit.scale @ self.fit.scale
        return FINE_SHARE * float(signal) / 2

    def add(self, tried: set[frozenset[Factor]], least: float) -> Term | None:
        fit, price = self.fit, self.price(self.terms)
        terms = [term for key, term in self._candidates().items() if key not in tried]
        if not terms:
            return None
        design = self.rows.design(terms)
        gains = (tests := ScoreTests(fit, design)).gains
        costs = np.array([self.price([*self.terms, term]) - price for term in terms])
        best = np.argsort(costs - gains)[: max(int((gains > costs).sum()), 3)]
        discounted: dict[int, float] = {}
        for index in best:
            if sum(net >= gains[index] - costs[index] for net in discounted.values()) >= 2:
                break  # a discount only lowers a gain
            discounted[index] = gains[index] / tests.design_effect(index) - costs[index]
        # These are first guesses, poor for events. So the leaders with and without the discount are fitted.
        leaders = dict.fromkeys([*nlargest(2, discounted, key=discounted.__getitem__), best[0]])
        winner, most = None, 0.0
        for index in (index for index in leaders if gains[index] > max(costs[index], least) / 2):
            wider = np.vstack([fit.design, design[index]])
            trial = estimate(self.rows, wider, fit.people, np.append(fit.coefficients, 0))
            gain = trial.likelihood - fit.likelihood
            if (
                gain > max(costs[index] + most, least)
                and (net := gain / trial.design_effect(-1) - costs[index]) > most
            ):
                winner, most, self.fit = terms[index], net, trial
        if winner:
            tried.add(frozenset(winner))
            self.terms = [*self.terms, winner]
        return winner

    def prune(self) -> None:
        """Drop the terms whose Wald statistic, z² / 2, no longer pays for them."""
        while len(self.terms) > 1:
            fit, price = self.fit, self.price(self.terms)
            rests = [self.terms[:index] + self.terms[index + 1 :] for index in range(1, len(self.terms))]
            savings = np.array([price - self.price(rest) for rest in rests])
            net = (fit.coefficients / fit.errors)[1:] ** 2 / 2 - savings
            for index in np.argsort(net)[: (net < 0).sum()] + 1:
                row = fit.covariance[index]
                start = np.delete(fit.coefficients - row * fit.coefficients[index] / row[index], index)
                trial = estimate(self.rows, np.delete(fit.design, index, 0), fit.people, start)
                # Wald's statistic understates a term that all but settles an event (Hauck and Donner, 1977).
                if (fit.likelihood - trial.likelihood) / fit.design_effect(index) < savings[index - 1]:
                    self.terms, self.fit = rests[index - 1], trial
                    break
            else:
                return

    def _candidates(self) -> dict[frozenset[Factor], Term]:
        used, screen = variables_of(self.terms), self.screen
        prices = [np.inf if v in self.barred else self.prices[v] * (v not in used) for v in screen.variables]
        terms = list(screen.candidates(self.fit, parents := self._parents(), prices))
        self.work -= screen.work * len(parents) + self.work_of(self.terms)
        terms += [(screen.forms(action)[:2][-1],) for action in self.library.actions[:MOST_TERMS]]
        terms += [(factor,) for factor in self.library.matches]
        if last := float(self.rows.panel.times[self.rows.index].max()):  # the first step and the last
            terms += [
                (Factor(((Held(Elapsed()), sign),), at, "step"),)
                for sign, at in ((1.0, 0.5 - last), (-1.0, 0.5))
            ]
        if self.sums:
            kin = (other for variable in used if variable.memories for other in screen.alike(variable, 2))
            terms += screen.sums(self.fit, [*used, *kin])
        return {frozenset(term): term for term in terms if self._admits(term)}

    def _admits(self, term: Term) -> bool:
        """A product of two actions would only be a roundabout way to name one."""
        variables = [variable for factor in term for variable, _ in factor.inputs]
        return self.barred.isdisjoint(variables) and sum(isinstance(v, Chosen) for v in variables) < 2

    def _parents(self) -> list[Term]:
        if not self.products:
            return [()]
        actions = [self.screen.forms(variable)[:2] for variable in self.library.actions]
        actions = [
            forms[len(actions) > FEW_ACTIONS :] or forms for forms in actions
        ]  # rare, so centred anyway
        previous = [self.screen.forms(variable)[0] for variable in self.library.previous]
        parents = [term for term in self.terms if len(term) < MAX_FACTORS]
        parents += [(factor,) for factor in chain(*self.terms, *actions, previous)]
        if len(actions) <= 3:
            parents += product((forms[0] for forms in actions), previous)
        return list(dict.fromkeys(parents))
