"""An interval for a policy's return that does not take the policy's own memory on trust."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from regorl.assessment.moments import Moments
from regorl.assessment.replay import Replay, Task, replay
from regorl.support.arrays import Floats, Ints, distinct

WINDOWS = (1, 2, 4)  # how many recent steps the richer replays match
DOUBT = 0.6  # the part of a richer replay's margin that counts while it agrees with the plain one
UNSEEN = 1.0
MOST_WORK = 2e7  # contexts × horizon in one replay


@dataclass(frozen=True)
class Interval:
    value: float
    lower: float
    upper: float
    unsupported: float


def interval(task: Task, delta: float) -> Interval:
    """The hull of the intervals of several replays. They agree where the memory is complete."""
    groups = np.unique(task.moments.episodes.groups, return_inverse=True)[1][task.moments.episode_of]
    floors, ceilings = _possible_returns(task)
    plain, *richer = (replay(task, contexts) for contexts in _nests(task))
    if groups.max() == 0:  # one group shows nothing of how groups vary
        return Interval(plain.value, floors[0], ceilings[0], plain.lost.sum())
    quantile = margin_factor(groups.max() + 1, delta)

    def error(found: Replay) -> float:
        return float(np.hypot(standard_error(found.influence, groups), UNSEEN * plain.unseen))

    def bounds(found: Replay, margin: float) -> tuple[float, float]:
        lost = found.lost * task.discount ** np.arange(len(found.lost))
        low = found.value - margin - plain.optimism + lost @ (floors - task.guesses)
        return low, found.value + margin + lost @ (ceilings - task.guesses)

    disputing = [
        f
        for f in richer
        if abs(f.value - plain.value)
        > quantile * standard_error(f.influence - plain.influence, groups) + 1e-9
    ]
    share = 1.0 if disputing else DOUBT
    hull = np.array(
        [bounds(plain, quantile * error(plain)), *(bounds(f, share * quantile * error(f)) for f in richer)]
    )
    value = min(disputing, key=lambda found: found.value, default=plain).value
    lower, upper = np.clip([hull[:, 0].min(), hull[:, 1].max()], floors[0], ceilings[0])
    return Interval(float(np.clip(value, lower, upper)), lower, upper, min(plain.lost.sum(), 1.0))


def margin_factor(groups: int, delta: float) -> float:
    """How many standard errors a two-sided 1 - delta interval spans on each side."""
    return float(stdtrit(groups - 1, 1 - delta / 2))


def standard_error(influence: Floats, groups: Ints) -> float:
    """From each step's influence, added up by group; never less than if the steps were independent."""
    sums = np.bincount(groups, influence)
    return float(np.sqrt(max(sums @ sums * len(sums) / (len(sums) - 1), influence @ influence)))


def _nests(task: Task) -> Iterator[list[Ints]]:
    """Nested contexts: the state alone, then with recent steps, with the step's number, with unused columns."""
    moments: Moments = task.moments
    affordable = MOST_WORK / len(task.actions)

    def refined(context: Ints, *features: Ints) -> Ints:
        return distinct([context, *features], moments.count)[0]

    nest = [moments.state]
    yield nest
    for back in range(1, min(max(WINDOWS), len(task.actions) - 1) + 1):
        nest = [*nest, refined(nest[-1], moments.step_back(back))]
        if nest[-1].max() > affordable:
            break
        if back in WINDOWS or back == len(task.actions) - 1:
            yield nest
    for feature in (moments.times, moments.all_seen):
        finer = refined(moments.state, feature)
        if moments.state.max() < finer.max() <= affordable:
            yield [moments.state, finer]


def _possible_returns(task: Task) -> tuple[Floats, Floats]:
    """[horizon] The least and the most that can be earned from each step on, by the logged rewards' range."""
    left = np.cumsum(task.discount ** np.arange(len(task.actions)))[::-1]
    fewest = np.ones_like(left) if (task.moments.ends == 1).any() else left
    low, high = task.rewards.min(), task.rewards.max()
    return np.minimum(low * left, low * fewest), np.maximum(high * left, high * fewest)
