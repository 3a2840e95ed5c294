"""How people differ: a level for each episode, and an effect of each action, both hidden.

Each is a stationary AR(1) process, x ← persistence·x + noise, that adds to a regression's linear predictor.
A Kalman filter with a diagonal covariance tracks them; for events it is the extended filter of Fahrmeir
(1992), "Posterior mode estimation by extended Kalman filtering". With a residual e, the outcome's variance
w (1 for amounts, p(1 − p) for events) and the variances v of the level and of the taken action's effect:

    s = 1 + w·Σv        mean ← mean + v·e / s        v ← v − v²·w / s
"""

from collections.abc import Sequence
from itertools import chain
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct

from regorl.support.arrays import Floats


class Trait(Struct, frozen=True, forbid_unknown_fields=True):
    """For amounts the variance is in units of the noise's variance; for events, of squared log-odds."""

    variance: Annotated[float, Meta(ge=0)] = 0.0
    persistence: Annotated[float, Meta(ge=0, le=1)] = 1.0  # 1 is a lasting trait; below that it drifts

    def advance(
        self, mean: Any, variance: Any, share: Any, residual: Any, weight: Any, seen: Any
    ) -> tuple[Any, Any]:
        if self.variance:
            gain = variance * share
            mean, variance = mean + gain * residual, variance * (1 - gain * weight)
        if self.persistence < 1:
            kept = 1 - seen * (1 - self.persistence)
            mean, variance = kept * mean, self.variance + kept * kept * (variance - self.variance)
        return mean, variance


class People(Struct, frozen=True, forbid_unknown_fields=True):
    """The filter holds a mean and a variance for the level, then for each action's effect if those vary."""

    level: Trait = Trait()
    effect: Trait = Trait()

    def __bool__(self) -> bool:
        return self.level.variance + self.effect.variance > 0

    @property
    def table(self) -> Floats:
        """[(level, effect), (variance, persistence)]"""
        return np.array([[trait.variance, trait.persistence] for trait in (self.level, self.effect)])

    def start(self, actions: int) -> list[float]:
        effects = [0.0, self.effect.variance] * actions if self.effect.variance else []
        return [0.0, self.level.variance, *effects] if self else []

    def spread(self, held: Any, action: Any) -> Any:
        """Σv: the variance that not knowing the person adds to a prediction."""
        total = held[1]
        for taken, _, variance in _effects(held, action):
            total = total + (
                (taken * variance).sum(axis=0) if isinstance(taken, np.ndarray) else taken * variance
            )
        return total

    def advance(self, held: Sequence[Any], action: Any, residual: Any, weight: Any, seen: Any) -> list[Any]:
        """The estimates after a step. They stay as they are where the outcome was not `seen`."""
        share = seen / (1 + weight * self.spread(held, action))
        following = [*self.level.advance(held[0], held[1], share, residual, weight, seen)]
        for taken, mean, variance in _effects(held, action):
            moved = self.effect.advance(mean, variance, share * taken, residual, weight, seen)
            following += chain(*zip(*moved, strict=True)) if isinstance(taken, np.ndarray) else moved
        return following


def _effects(held: Any, action: Any) -> list[tuple[Any, Any, Any]]:
    """Whether each action was taken, and its effect's mean and variance. In a batch, all actions are one."""
    if isinstance(held[0], np.ndarray):
        return [(action == np.arange(len(held) // 2 - 1)[:, None], held[2::2], held[3::2])] * (len(held) > 2)
    return [(action == own, held[2 + 2 * own], variance) for own, variance in enumerate(held[3::2])]
