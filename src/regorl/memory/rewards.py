"""Grouping rewards into the few classes that memory reads and the score predicts."""

from bisect import bisect_right
from itertools import pairwise

import numpy as np
from msgspec import Struct

from regorl.log.labels import MISSING, Vocabulary
from regorl.memory.events import ACTION, REWARD, after, before
from regorl.support.arrays import Floats, Ints

MOST_EXACT = 12  # up to this many distinct rewards, each is a class
CLUSTERS = 4
_CANDIDATE_CUTS = 64


class RewardClasses(Struct, frozen=True, forbid_unknown_fields=True):
    """Rewards as memory reads them: class i runs from cut i - 1 (included) up to cut i."""

    cuts: tuple[float, ...] = ()
    means: tuple[float, ...] = (0.0,)  # of the logged rewards in each class
    exact: bool = True  # whether each class held a single value

    def __len__(self) -> int:
        return len(self.means)

    @property
    def unit(self) -> float:
        """A typical size. Sums of squares are taken in this unit, where they cannot overflow."""
        return max(map(abs, self.means)) or 1.0

    def code(self, reward: float) -> int:
        """NaN stands for a reward that was not measured."""
        return bisect_right(self.cuts, reward) if reward == reward else MISSING

    def codes(self, rewards: Floats) -> Ints:
        codes = np.zeros(len(rewards), np.int32)
        for cut in self.cuts:  # so few that a binary search is slower
            codes += rewards >= cut
        codes[np.isnan(rewards)] = MISSING
        return codes


def field_sizes(vocabulary: Vocabulary, rewards: RewardClasses) -> dict[int, int]:
    """The number of codes of each field that a step has."""
    sizes = {ACTION: len(vocabulary.action.labels), REWARD: len(rewards)}
    for position, column in enumerate(vocabulary.columns):
        sizes[before(position)] = len(column.labels)
        if position < len(vocabulary.observation):
            sizes[after(position)] = len(column.labels)
    return sizes


def reward_classes(rewards: Floats) -> RewardClasses:
    """One class per value where there are few, else the ranges with the least variance within them."""
    rewards = rewards[~np.isnan(rewards)]
    values = np.unique(rewards) if len(rewards) else np.zeros(1)
    if len(values) <= MOST_EXACT:
        return RewardClasses(_between(values[:-1], values[1:]), tuple(values.tolist()))
    ordered = np.sort(rewards)
    unit = np.abs(values).max()  # keeps squares finite
    edges = _tightest_ranges(ordered / unit)
    means = tuple(float(np.mean(ordered[low:high] / unit) * unit) for low, high in pairwise(edges))
    inner = np.array(edges[1:-1], int)
    return RewardClasses(_between(ordered[inner - 1], ordered[inner]), means, exact=False)


def _between(low: Floats, high: Floats) -> tuple[float, ...]:
    middle = low / 2 + high / 2
    return tuple(np.where(middle > low, middle, high).tolist())


def _tightest_ranges(ordered: Floats) -> list[int]:
    """One-dimensional k-means by dynamic programming, over cuts spread both by rank and by value."""
    grid = np.linspace(0, 1, _CANDIDATE_CUTS)
    levels = np.concatenate([np.quantile(ordered, grid), ordered[0] + grid * np.ptp(ordered)])
    edges = np.unique(np.concatenate([[0, len(ordered)], np.searchsorted(ordered, levels)]))
    sums = np.concatenate([[0], np.cumsum(ordered - ordered.mean())])[edges]
    sizes = edges - edges[:, None]
    explained = np.where(sizes > 0, (sums - sums[:, None]) ** 2 / np.maximum(sizes, 1), -np.inf)
    best, choices = explained[0], []
    for _ in range(min(CLUSTERS, len(edges) - 1) - 1):
        totals = best[:, None] + explained
        best = totals.max(axis=0)
        choices.append(totals.argmax(axis=0))
    path = [len(edges) - 1]
    for choice in reversed(choices):
        path.append(choice[path[-1]])
    return [0, *edges[path[::-1]].tolist()]
