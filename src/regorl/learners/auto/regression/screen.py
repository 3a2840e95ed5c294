"""A quick look at every product of a parent term and a variable, to find the few worth an exact test."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regorl.support.arrays import Flags, Floats
from regorl.world.regression.estimate import Estimate
from regorl.world.regression.panel import Rows
from regorl.world.regression.terms import Factor, Term, Variable

CELLS = 4_000_000  # rows times variables
CELLS_A_ROW = 300  # screened for the work of fitting one row of a term
KNOTS = (0.15, 0.5, 0.85)
NARROW = 0.15  # of the rows: an action with fewer is worth a product of its own
PAIR_ROWS, MOST_PAIRED = 1_500, 5

type Singles = NDArray[np.float32]


class Screen:
    """Score statistics (Σ r·p·x)² / 2Σ w·(p·x)², with x centred given the parent p.

    |x| stands for hinges, and the sign of x for steps.
    """

    def __init__(self, rows: Rows, variables: Sequence[Variable], cells: int = CELLS) -> None:
        self.rows = rows
        size = max(cells // max(len(variables), 1), 2_000)
        self._some = np.sort(np.random.default_rng(0).permutation(len(rows))[:size])
        self._paired = self._some[:: 1 + len(self._some) // PAIR_ROWS]
        self._some = self._some[np.argsort(rows.actions[self._some], stable=True)]
        index = rows.index[self._some]
        self.variables, bank = list[Variable](), np.empty((len(variables), len(index)), np.float32)
        for variable in variables:
            values = rows.panel.value(variable).take(index)
            if (high := values.max()) - (low := values.min()) > 1e-9 * max(high, -low):
                values = (values - values.mean()) / (high - low)
                bank[len(self.variables)] = values / (values @ values / len(values)) ** 0.5
                self.variables.append(variable)
        self._bank = bank[: len(self.variables)]
        self.work = max(len(rows), self._bank.size // CELLS_A_ROW)  # for each parent, in rows of a fit
        self._bent, self._squares, self._signs = (
            np.abs(self._bank),
            np.square(self._bank),
            np.sign(self._bank),
        )
        self._forms: dict[tuple[Variable, bool], list[Factor]] = {}

    def candidates(self, fit: Estimate, parents: Sequence[Term], prices: Sequence[float]) -> Iterator[Term]:
        """`prices` are those of `self.variables`. The first parent is the intercept."""
        weighted = self.rows.design(parents, self._some) * fit.scale[self._some]
        weighted = (weighted / (np.linalg.norm(weighted, axis=1, keepdims=True) + 1e-300)).astype(np.float32)
        scores, weights = weighted * fit.residuals[self._some].astype(np.float32), np.square(weighted)
        spans = self._spans(weights > 0)

        def totals_of(bank: Singles, *parts: Singles) -> Singles:
            """[parts, parents, variables]"""
            totals = np.empty((len(parts), len(parents), len(bank)), np.float32)
            for (first, last), among in spans.items():
                stacked = np.concatenate([part[among, first:last] for part in parts])
                totals[:, among] = (stacked @ bank[:, first:last].T).reshape(len(parts), len(among), -1)
            return totals

        (squares,) = totals_of(self._squares, weights)
        for bank, bent, count in ((self._bank, False, 10), (self._bent, True, 3), (self._signs, True, 1)):
            squares = 1 if bank is self._signs else squares
            products, means = totals_of(bank, scores, weights)
            gains = (
                (products - means * scores.sum(axis=1, keepdims=True)) ** 2 / (squares - means**2 + 1e-3) / 2
            )
            gains -= np.array(prices) / 2
            best = [*np.argsort(-gains, axis=None)[:count], *np.argsort(-gains[0])[: count // 2]]
            for rank, (parent, index) in enumerate(divmod(int(flat), len(bank)) for flat in best):
                for factor in self.forms(self.variables[index], bent or rank == 0):
                    yield (*parents[parent], factor)

    def _spans(self, nonzero: Flags) -> dict[tuple[int, int], list[int]]:
        """The parents that need each range of rows. Those that name one of many actions need only its own."""
        actions, spans = self.rows.actions[self._some], defaultdict(list)
        firsts, lasts = actions[nonzero.argmax(axis=1)], actions[-1 - nonzero[:, ::-1].argmax(axis=1)]
        for parent, (first, last) in enumerate(zip(firsts, lasts, strict=True)):
            start, stop = actions.searchsorted([first, last + 1]).tolist()
            narrow = first == last and stop - start < NARROW * len(actions)
            spans[(start, stop) if narrow else (0, len(actions))].append(parent)
        return spans

    def sums(self, fit: Estimate, variables: Sequence[Variable]) -> list[Term]:
        """The likeliest hinges on a sum or difference of two, in their own units or on equal terms."""
        some = self._paired
        values = {v: self.rows.value(v)[some] for v in variables if not self.is_flag(v)}
        factors, design, ranks = [], [], (len(some) * np.array(KNOTS)).astype(int)
        for (first, x), (second, y) in combinations(list(values.items())[:MOST_PAIRED], 2):
            ratio = float(x.std() / (y.std() or 1))
            for weight in (ratio, -ratio, *(1.0, -1.0) * bool(0.2 < ratio < 5)):
                total = x + weight * y
                for knot, sign in product(np.sort(total)[ranks].tolist(), (1.0, -1.0)):
                    factors.append(Factor(((first, sign), (second, sign * weight)), -sign * knot, "hinge"))
                    design.append(np.maximum(sign * (total - knot), 0))
        if not factors:
            return []
        left, basis = (
            np.array(design) * fit.scale[some],
            np.linalg.qr((fit.design[:, some] * fit.scale[some]).T).Q,
        )
        left -= left @ basis @ basis.T
        gains = (left @ fit.residuals[some]) ** 2 / (np.einsum("ij,ij->i", left, left) + 1e-9)
        return [(factors[index],) for index in np.argsort(-gains)[:3]]

    def is_flag(self, variable: Variable) -> bool:
        return len(self.forms(variable)) > 1

    def forms(self, variable: Variable, bent: bool = False) -> list[Factor]:
        """The variable centred; for an indicator also "is" and "is not"; else on request hinges and steps."""
        if (variable, bent) not in self._forms:
            values = self.rows.value(variable)
            low, high = float(values.min()), float(values.max())
            cuts: list[tuple[float, Any]] = []
            if ((values == low) | (values == high)).all():
                cuts = [((low + high) / 2, "step")]
            elif bent:
                knots = dict.fromkeys(np.quantile(values[:: 1 + len(values) // 999], KNOTS).tolist())
                cuts = [(knot, "hinge") for knot in knots if low < knot < high]
                cuts += [(between(values, knot), "step") for knot in knots if knot < high]
            self._forms[variable, bent] = [
                Factor(((variable, 1.0),), -float(values.mean())),
                *(
                    Factor(((variable, sign),), -sign * knot, shape)
                    for knot, shape in cuts
                    for sign in (1.0, -1.0)
                ),
            ]
        return self._forms[variable, bent]

    def alike(self, variable: Variable, count: int) -> list[Variable]:
        """The variables most correlated with this one, either way."""
        values = self.rows.value(variable)[self._some]
        closeness = self._bank @ ((values - values.mean()) / (values.std() or 1)).astype(np.float32)
        return [self.variables[index] for index in np.argsort(-np.abs(closeness))[: count + 1]]


def between(values: Floats, knot: float) -> float:
    """Midway between the values on either side of a knot, so that no rounding moves one across."""
    below, above = values[values <= knot], values[values > knot]
    return float(below.max(initial=values.min()) + above.min(initial=values.max())) / 2
