"""μ0: the least distance between the laws of the suffixes that follow two states of one layer."""

from math import inf
from typing import Literal

import numpy as np

from regorl.domains.process import END, OutOfReach
from regorl.support.arrays import Floats, Ints, distinct
from regorl.theory.rdp import RDP

MAX_PREFIXES = 5_000_000  # followed at once
MAX_PAIRS = 5_000_000  # of states
_BATCH = 50_000  # pairs of states × letters to start from at once


def distinguishability(rdp: RDP, norm: Literal["max", "sum"] = "max") -> float:
    """Prefix L∞ ("max") or prefix L1 ("sum") under the logging policy. Infinite with no pair of states."""
    if sum(len(layer.chances) ** 2 for layer in rdp.layers) > 2 * MAX_PAIRS:
        raise OutOfReach("the RDP has too many states to compare them all; try a shorter horizon")
    least = inf
    for step, layer in reversed(list(enumerate(rdp.layers))):  # short suffixes first: they prune the long
        pairs = np.array(np.triu_indices(len(layer.chances), 1))
        size = max(1, _BATCH // len(layer.actions))
        for start in range(0, pairs.shape[1], size):
            least = min(least, float(distances(rdp, step, pairs[:, start : start + size], norm, least).min()))
    return least


def distances(rdp: RDP, step: int, states: Ints, norm: Literal["max", "sum"], enough: float = inf) -> Floats:
    """The distance of each of the [2, pairs] `states` of a layer. One that reaches `enough` is left there.

    It lengthens all prefixes together. A prefix is its pair, the two states that it leads to, and its two
    probabilities.
    """
    found, pairs = np.zeros(states.shape[1]), np.arange(states.shape[1])
    weights: Floats = np.ones(states.shape)
    for length, layer in enumerate(rdp.layers[step:], step):
        if len(pairs) * len(layer.actions) > MAX_PREFIXES:
            raise OutOfReach("the exact distinguishability is out of reach; try a shorter horizon")
        weights = (weights[..., None] * layer.law(layer.logging)[states]).reshape(2, -1)
        states, pairs = layer.targets[states].reshape(2, -1), np.repeat(pairs, len(layer.actions))
        gaps = np.abs(weights[0] - weights[1])
        # The extensions of a settled prefix share out its gap, and so does the padding after an end.
        settled = (states[0] == states[1]) | (states == END).any(axis=0) | (weights == 0).any(axis=0)
        if norm == "max":
            np.maximum.at(found, pairs, gaps)
            settled |= weights.max(axis=0) <= found[pairs]
        else:
            found += np.bincount(pairs, gaps * np.where(settled, rdp.horizon - length + 1, 1), len(found))
        live = np.flatnonzero(~settled & (found[pairs] < enough))
        if not len(live):
            break

        # Prefixes whose probabilities are in the same ratio go on alike, so one stands for them all.
        pairs, states, weights = pairs[live], states[:, live], weights[:, live]
        _, ratios = np.unique(np.log(weights[0] / weights[1]).round(11), return_inverse=True)
        alike, examples = distinct([pairs, *states, ratios], len(pairs))
        total = np.zeros(len(examples))
        (np.maximum if norm == "max" else np.add).at(total, alike, weights[0])
        pairs, states, weights = pairs[examples], states[:, examples], weights[:, examples]
        weights = weights / weights[0] * total
    return found
