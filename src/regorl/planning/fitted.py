"""Fitted values of actions, for a world whose states cannot be listed."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from msgspec import Struct

from regorl.support.arrays import Floats

type Matrix = tuple[tuple[float, ...], ...]


class Stage(Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    """Q(s, a) = r(s, a) + wₐ·φ(s): the world's expected reward, and a regression for what follows it.

    φ sees the state held within the range that it was fitted on, so that no value runs away.
    """

    begins: int  # the first step that it serves
    low: tuple[float, ...]  # [slots]
    high: tuple[float, ...]
    weights: Matrix  # [actions, features]

    @cached_property
    def arrays(self) -> tuple[Floats, Floats, Floats]:
        return np.array(self.low), np.array(self.high), np.array(self.weights)

    @cached_property
    def padded(self) -> tuple[Floats, Floats, Floats]:
        """The same with no bounds on φ's rewards, and with weights that include the term r(s, a)."""
        low, high, weights = self.arrays
        free = np.full(len(weights) + 1, np.inf)
        return (
            np.r_[low, -free],
            np.r_[high, free],
            weights + np.eye(len(weights), weights.shape[1], len(low)),
        )


class FittedValues(Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    directions: Matrix  # [hinges, slots]
    stages: tuple[Stage, ...]  # ascending from step 0

    def __call__(self, states: Floats, rewards: Floats, step: int) -> Floats:
        """[actions, n] Each action's value in states [slots, n], less a penalty where the log is thin."""
        low, high, weights = self.stages[bisect_right(self._begins, step) - 1].arrays
        return rewards + weights @ features(
            self._directions, states.clip(low[:, None], high[:, None]), rewards
        )

    def one(self, state: Sequence[float], rewards: list[float], step: int) -> list[float]:
        """[actions] The same for a single state, in as few calls to NumPy as can be."""
        low, high, weights = self.stages[bisect_right(self._begins, step) - 1].padded
        lines, floors = self._lines
        inputs = np.minimum(np.maximum(np.array((*state, *rewards, max(rewards))), low), high)
        return weights.dot(np.maximum(lines.dot(inputs), floors)).tolist()

    @cached_property
    def _lines(self) -> tuple[Floats, Floats]:
        """φ as one layer: the state and the rewards pass through it, and each hinge has a floor of 0."""
        (hinges, slots), inputs = self._directions.shape, len(self.stages[0].padded[0])
        lines = np.vstack([np.eye(inputs), np.pad(self._directions, ((0, 0), (0, inputs - slots)))])
        return lines, np.repeat([-np.inf, 0.0], [inputs, hinges])

    @cached_property
    def _begins(self) -> list[int]:
        return [stage.begins for stage in self.stages]

    @cached_property
    def _directions(self) -> Floats:
        return np.array(self.directions).reshape(-1, len(self.stages[0].low))


def features(directions: Floats, states: Floats, rewards: Floats) -> Floats:
    """φ(s): the state, each action's reward, the best of those, and hinges along some directions."""
    phi = np.empty((len(states) + len(rewards) + 1 + len(directions), states.shape[1]))
    hinges = phi[(first := len(phi) - len(directions)) :]
    np.concatenate([states, rewards, rewards.max(axis=0, keepdims=True)], out=phi[:first])
    np.maximum(np.matmul(directions, states, out=hinges), 0, out=hinges)
    return phi
