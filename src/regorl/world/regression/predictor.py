"""Regressions on a world's state. Their work goes with the slots that they read, not with all there are."""

from collections.abc import Sequence
from functools import cached_property, reduce
from math import prod
from operator import mul
from typing import Any

import numpy as np

from regorl.support.arrays import Floats, Ints
from regorl.world.regression.law import Regression
from regorl.world.regression.layout import Layout
from regorl.world.regression.terms import MAX_FACTORS, Factor, Term

type ByAction = Any  # an array [actions], or one number if that serves them all


class Predictor:
    """Σ coefficient·Π factors, where the factors that only name an action are part of the coefficient."""

    def __init__(self, regressions: Sequence[Regression], layout: Layout) -> None:
        self._rows, self._every = len(regressions), np.arange(layout.actions)[:, None]
        places: dict[Factor, int] = {}
        products: dict[tuple[int, ...], Floats] = {}
        placed = {
            f: _Factor.of(f, layout) for f in {f for r in regressions for term in r.terms for f in term}
        }
        for row, regression in enumerate(regressions):
            for term, coefficient in zip(regression.terms, regression.coefficients, strict=True):
                used = sorted(places.setdefault(f, len(places)) for f in term if placed[f].inputs)
                named = prod(f.shaped(placed[f].offset) for f in term if not placed[f].inputs)
                earlier = products.get(key := (row, *used), np.zeros(layout.actions))
                products[key] = earlier + coefficient * named
        self._factors = [placed[factor] for factor in places]
        for row, regression in enumerate(regressions):
            if regression.people:
                slots = np.transpose([layout.estimates(regression, a) for a in range(layout.actions)])
                products[row, len(self._factors)] = np.ones(layout.actions)
                self._factors.append(_Factor(Factor((), 0.0), 0.0, [(_shared(own), 1.0) for own in slots]))
        self._products = [(row, used, _shared(each)) for (row, *used), each in products.items()]

    @staticmethod
    def of_terms(terms: Sequence[Term], layout: Layout) -> Predictor:
        """One that gives each term's own value."""
        return Predictor([Regression((term,), (1.0,)) for term in terms], layout)

    def __call__(self, states: Floats) -> Floats:
        """[regressions, actions, n] The linear predictors in states [slots, n]."""
        return self.taken(states, self._every)

    def taken(self, states: Floats, actions: Ints) -> Floats:
        """[regressions, n] The same for one action in each state."""
        factors = [factor(states, actions) for factor in self._factors]
        predicted = np.zeros((self._rows, *actions.shape[:-1], states.shape[1]))
        for row, used, coefficient in self._products:
            predicted[row] += reduce(mul, [*(factors[index] for index in used), _at(coefficient, actions)])
        return predicted

    def one(self, state: Sequence[float]) -> list[list[float]]:
        """[actions, regressions] The same for a single state. So few numbers are quicker without NumPy."""
        lines, products = self._listed
        factors, predicted = [1.0], [[0.0] * self._rows for _ in range(len(self._every))]
        for floor, is_step, is_match, total, weights in lines:
            for slot, weight in weights:
                total += weight * state[slot]
            factors.append(
                floor if total <= floor else 1.0 if is_step else abs(total) < 0.5 if is_match else total
            )
        for first, second, third, uses in products:
            if product := factors[first] * factors[second] * factors[third]:
                for regression, action, coefficient in uses:
                    predicted[action][regression] += coefficient * product
        return predicted

    @cached_property
    def _listed(self) -> tuple[list[Any], list[Any]]:
        """The distinct factors of all actions, and their distinct products with the uses of each."""
        lines: dict[tuple[Any, ...], int] = {}
        products: dict[tuple[int, ...], list[tuple[int, int, float]]] = {}
        for row, used, coefficients in self._products:
            for action in range(len(self._every)):
                if coefficient := float(_at(coefficients, action)):
                    own = [lines.setdefault(self._factors[i].listed(action), len(lines) + 1) for i in used]
                    key = (*own, *[0] * (MAX_FACTORS - len(own)))
                    products.setdefault(key, []).append((row, action, coefficient))
        return list(lines), [(*key, uses) for key, uses in products.items()]


class _Factor:
    """A factor's shape, on offset + Σ weight·state[slot]."""

    def __init__(self, factor: Factor, offset: ByAction, inputs: list[tuple[ByAction, ByAction]]) -> None:
        self.factor, self.offset, self.inputs = factor, offset, inputs

    @staticmethod
    def of(factor: Factor, layout: Layout) -> _Factor:
        """For a given action a factor is linear in the state, so moving each slot shows its weight."""
        places = dict.fromkeys(memory for variable, _ in factor.inputs for memory in variable.memories)
        slots = np.array([0, *(s for m in places for s in range(layout.size)[layout.places[m]])])
        moved, every = 1.0 * (np.c_[: layout.size] == slots), np.arange(layout.actions)[:, None]
        values = factor.inner(lambda variable: variable.value(lambda m: moved[layout.places[m]], every))
        values = np.broadcast_to(values, (layout.actions, len(slots)))
        weights = values - values[:, :1]
        read = np.argsort(weights == 0, axis=1, stable=True)[:, : np.count_nonzero(weights, axis=1).max()]
        inputs = [(_shared(slots[own]), _shared(weights[every[:, 0], own])) for own in read.T]
        return _Factor(factor, _shared(values[:, 0]), inputs)

    def __call__(self, states: Floats, actions: Ints) -> Floats:
        inner = _at(self.offset, actions)
        for slot, weight in self.inputs:
            if isinstance(slot, np.ndarray) and actions.ndim == 1:
                slot = slot[actions], np.arange(len(actions))
            inner = inner + _at(weight, actions) * states[slot]
        return self.factor.shaped(inner)

    def listed(self, action: int) -> tuple[Any, ...]:
        shape = self.factor.shape
        inputs = tuple((int(_at(slot, action)), float(_at(weight, action))) for slot, weight in self.inputs)
        floor = -np.inf if shape in ("line", "match") else 0.0
        return floor, shape == "step", shape == "match", float(_at(self.offset, action)), inputs


def _shared(values: Any) -> ByAction:
    return values[0].item() if (values == values[0]).all() else values


def _at(values: ByAction, actions: Any) -> Any:
    return values[actions] if isinstance(values, np.ndarray) else values
