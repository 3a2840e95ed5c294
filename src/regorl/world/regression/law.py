"""The law of one outcome: a chain of logistic regressions picks its class, and a linear one its amount."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from math import exp
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct

from regorl.memory.numbers.signals import bounded
from regorl.support.arrays import Floats
from regorl.world.regression.people import People
from regorl.world.regression.terms import Term

FINE = 2_000  # quantiles that are interpolated once, so that a draw only looks one up
LARGEST_ODDS = 700.0  # log-odds whose exponential is still finite


class Regression(Struct, frozen=True, cache_hash=True, forbid_unknown_fields=True):
    """Σ coefficient·term, plus the estimates of the person. The first term is the intercept."""

    terms: tuple[Term, ...]
    coefficients: tuple[float, ...] = ()  # empty until fitted
    covariance: tuple[tuple[float, ...], ...] = ()  # of the coefficients, robust to groups
    people: People = People()
    noise: float = 1.0  # the variance of an amount, given the person


class Branch(Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    """One class of an outcome: the values from `low` to `high` that no earlier branch took.

    A branch without bounds is that of a missing value.
    """

    low: float | None
    high: float | None
    chance: Regression | None = None  # its log-odds, given no earlier branch. The last branch has none
    amount: Regression | None = None  # the mean within it. Single values and rare huge ones have none
    noise: tuple[float, ...] = ()  # evenly spaced quantiles of the value, less the amount
    spreads: tuple[tuple[float, float], ...] = ()  # how the noise's scale goes with the amount
    values: tuple[float, ...] = ()  # of a column with few numbers, to which a draw is rounded
    ends: bool = False  # such a reward always ends the episode, so the ending's law covers only the others

    @cached_property
    def mean(self) -> float:
        return sum(self.noise) / max(len(self.noise), 1)

    def holds(self, value: Any) -> Any:
        return value != value if self.low is None else (value >= self.low) & (value <= self.high)

    def scale(self, amount: Floats) -> Any:
        return np.interp(amount, *self._spreads) if self.spreads else 1.0

    def quantile(self, rank: Floats, amount: Any, unknown: Any) -> Floats:
        """The value at a uniform `rank`. `unknown` is the variance that not knowing the person adds."""
        if not self.amount:
            return self._noise.take((rank * len(self.noise)).astype(int), mode="clip")
        noise = self._fine_noise.take((rank * FINE).astype(int), mode="clip")
        drawn = (amount + noise * (self.scale(amount) * np.sqrt(1 + unknown))).clip(self.low, self.high)
        return self._values[0].take(self._values[1].searchsorted(drawn)) if self.values else drawn

    def rank(self, value: Floats, amount: Any, unknown: Any) -> Floats:
        """The inverse of `quantile`."""
        noise = (value - amount) / self.scale(amount) / np.sqrt(1 + unknown)
        return np.interp(noise, self.noise or [0.0], self._ranks)

    @cached_property
    def _spreads(self) -> Floats:
        return np.transpose(self.spreads).copy()

    @cached_property
    def _noise(self) -> Floats:
        return np.array(self.noise or [np.nan])

    @cached_property
    def _fine_noise(self) -> Floats:
        return np.interp((np.arange(FINE) + 0.5) / FINE, self._ranks, self.noise or [0.0])

    @cached_property
    def _values(self) -> tuple[Floats, Floats]:
        return np.array(self.values), np.convolve(self.values, [0.5, 0.5], "valid")

    @cached_property
    def _ranks(self) -> Floats:
        count = max(len(self.noise), 1)
        return (np.arange(count) + 0.5) / count


class Law(Struct, frozen=True, forbid_unknown_fields=True):
    """Its methods take the regressions' linear predictors, in order, and each one's `unknown` variance.

    A draw takes a row of uniform luck for each branch: whether it is taken, and for the last the rank.
    """

    field: int  # REWARD, END or after(column)
    branches: Annotated[tuple[Branch, ...], Meta(min_length=1)]

    @property
    def regressions(self) -> list[Regression]:
        """In order: each branch's chance, then its amount."""
        return [part for branch in self.branches for part in (branch.chance, branch.amount) if part]

    @property
    def terms(self) -> list[Term]:
        return [term for regression in self.regressions for term in regression.terms]

    def mean(self, predicted: Iterable[Any], of: Callable[[Branch], float] | None = None) -> Any:
        """The expected value, or that `of` the branch."""
        left, mean = list(predicted), 0.0
        for branch in reversed(self.branches):
            within = bounded(left.pop(), branch.low, branch.high, 0.0) if branch.amount else branch.mean
            within = of(branch) if of else within
            mean = mean + logistic(left.pop()) * (within - mean) if branch.chance else within
        return mean

    def draw(self, predicted: Floats, unknown: Iterable[Any], luck: Floats) -> Floats:
        value = np.empty(0)
        for (branch, chance, *rest), die in zip(
            self.parts(predicted, unknown)[::-1], luck[::-1], strict=True
        ):
            within = branch.quantile(luck[-1], *rest)
            value = np.where(die < chance, within, value) if branch.chance else within
        return value

    def luck_of(self, values: Floats, predicted: Floats, unknown: Iterable[Any], fresh: Floats) -> Floats:
        """Luck under which `draw` gives these values. `fresh` luck settles what they leave open."""
        luck, classes = fresh.copy(), self.classes(values)
        for own, (branch, chance, *rest) in enumerate(self.parts(predicted, unknown)):
            if branch.chance:
                die = fresh[own]
                luck[own] = np.select(
                    [classes == own, classes > own], [die * chance, 1 - die * (1 - chance)], die
                )
            if len(branch.noise) > 1:
                luck[-1] = np.where(
                    (classes == own) & (values == values), branch.rank(values, *rest), luck[-1]
                )
        return luck

    def below(self, cut: Floats, predicted: Floats, unknown: Iterable[Any]) -> Any:
        """The chance of a value below `cut`."""
        chance = 0.0
        for branch, taken, amount, spread in self.parts(predicted, unknown)[::-1]:
            within = np.searchsorted(branch.noise, cut) / max(len(branch.noise), 1)
            if branch.amount and branch.low is not None and branch.high is not None:
                within = np.where(cut > branch.high, 1, (cut > branch.low) * branch.rank(cut, amount, spread))
            chance = chance + taken * (within - chance)
        return chance

    def classes(self, values: Any) -> Any:
        """The position of each value's branch."""
        classes = np.full(np.shape(values), len(self.branches) - 1)
        for own in reversed(range(len(self.branches) - 1)):
            classes[self.branches[own].holds(values)] = own
        return classes

    def parts(self, predicted: Floats, unknown: Iterable[Any]) -> list[tuple[Any, ...]]:
        """Each branch with its chance given no earlier one, its amount, and that amount's `unknown`."""
        pairs: Iterator[Any] = zip(predicted, unknown, strict=True)
        return [
            (b, logistic(next(pairs)[0]) if b.chance else 1.0, *(next(pairs) if b.amount else (0.0, 0.0)))
            for b in self.branches
        ]


def logistic(odds: Any) -> Any:
    if isinstance(odds, float):
        return 1 / (1 + exp(min(-odds, LARGEST_ODDS)))
    return 1 / (1 + np.exp(np.minimum(-odds, LARGEST_ODDS)))
