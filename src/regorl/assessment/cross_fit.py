"""Judging policies in worlds of regressions, on episodes that did not choose them."""

from collections.abc import Callable, Sequence
from copy import replace
from typing import NamedTuple

import numpy as np

from regorl.assessment.check import check_predictions
from regorl.assessment.debiased import Debiased
from regorl.assessment.gain import Evidence, Influence, Support
from regorl.assessment.result import Check, Estimate
from regorl.assessment.sampling_error import margin_factor, shows_range
from regorl.log.episodes import Episodes
from regorl.log.labels import Vocabulary
from regorl.planning.policy import Policy
from regorl.settings import Settings
from regorl.support.arrays import Flags, Floats, draws, tally
from regorl.world.regression.panel import Panel
from regorl.world.regression.terms import Adjustment
from regorl.world.regression.world import RegressionWorld

FEWEST_GROUPS = 4  # two for each fold
LARGER_HALF = 0.65  # of the episodes, at most


class Candidate(NamedTuple):
    """A policy to judge, with the world to judge it in."""

    world: RegressionWorld
    policy: Policy
    known: Vocabulary  # the policy's
    memoryless: Policy | None = None
    against: tuple[Policy, Vocabulary] | None = None


class _Judged(NamedTuple):
    panel: Panel
    gain: Influence
    over_memoryless: Influence | None
    base: Influence | None
    support: Support
    predicted: Floats


def judge(candidate: Candidate, panel: Panel, adjustment: Adjustment, settings: Settings) -> Evidence:
    """For a policy that these episodes did not choose."""
    return _pooled([_judge(candidate, panel, adjustment, settings)], settings)


def cross_fit(
    candidate: Candidate,
    fit: Callable[[Episodes], Candidate],
    panel: Panel,
    adjustment: Adjustment,
    settings: Settings,
    searched: Flags | None = None,
) -> Evidence:
    """For the policy that `fit` chose on these very episodes.

    Its own estimate may flatter it. Those of the policies that `fit` chooses on each half, judged on the
    other half, may understate it, since they had less to learn from. The interval spans both.
    The groups of the `searched` episodes stay in one half if they fit there, which may spare `fit` a search.
    """
    episodes, own = panel.steps.episodes, judge(candidate, panel, adjustment, settings)
    groups, owners = np.unique(draws(episodes.groups, settings.seed, stream=0xF0), return_inverse=True)
    measured = owners.repeat(episodes.lengths)[~np.isnan(episodes.rewards)]
    # Groups without a measured reward are dealt out last, so that each half has some with one.
    owners = np.argsort(np.argsort(~np.isin(np.arange(len(groups)), measured), kind="stable"))[owners]
    if len(np.unique(measured)) < FEWEST_GROUPS:
        return replace(own, gain=_unbounded(own.gain, panel, settings), over_memoryless=None, vacuous=True)
    first = owners % 2 == 0
    if searched is not None and (together := np.isin(owners, owners[searched])).mean() <= LARGER_HALF:
        rest = np.unique(owners[~together])
        spare = np.isin(owners, rest[len(groups) // 2 :])  # they fill up that half
        if not np.isnan(episodes.take(~(together | spare)).rewards).all():
            first = together | spare
    halves = [episodes.take(first), episodes.take(~first)]
    judged = [
        _judge(fit(other), panel.on(half), adjustment, settings) for half, other in (halves, halves[::-1])
    ]
    held_out = _pooled(judged, settings)
    # The gain over a policy without memory may be flattered by as much.
    flattery, memory = max(own.gain.value - held_out.gain.value, 0), own.over_memoryless
    over_memoryless = memory and (replace(memory, lower=memory.lower - flattery) if memory.upper else memory)
    return replace(
        own, gain=_hull(own.gain, held_out.gain), check=held_out.check, over_memoryless=over_memoryless
    )


def _judge(candidate: Candidate, panel: Panel, adjustment: Adjustment, settings: Settings) -> _Judged:
    estimator = Debiased(candidate.world, panel, adjustment, settings)
    (gain, support), over_memoryless, base = estimator.gain(candidate.policy, candidate.known), None, None
    if candidate.memoryless:
        same = candidate.memoryless is candidate.policy
        over_memoryless = (
            Influence(0.0, 0 * gain.steps, 0.0, 0 * gain.drawn)
            if same
            else gain - estimator.gain(candidate.memoryless, candidate.known)[0]
        )
    if candidate.against:
        base, other = estimator.gain(*candidate.against)
        gain, worst = gain - base, max(support, other, key=lambda each: each.steps)
        support = replace(worst, steps=support.steps + other.steps)
    return _Judged(panel, gain, over_memoryless, base, support, estimator.predicted)


def _pooled(folds: Sequence[_Judged], settings: Settings) -> Evidence:
    shares = np.array([len(fold.panel.steps.episodes) for fold in folds], float)
    shares /= shares.sum()
    groups = sum(int(fold.panel.clusters[0].max()) + 1 for fold in folds)
    factor = margin_factor(max(groups - len(folds) + 1, 2), settings.delta)

    def estimate(parts: Sequence[Influence | None]) -> Estimate | None:
        if len(found := [part for part in parts if part]) < len(folds):
            return None
        variances = [_variance(part, fold.panel) for part, fold in zip(found, folds, strict=True)]
        value, margin = (
            float(shares @ [part.value for part in found]),
            factor * float(shares**2 @ variances) ** 0.5,
        )
        return Estimate(value, value - margin, value + margin)

    gain, panel, support = estimate([fold.gain for fold in folds]), folds[0].panel, folds[0].support
    assert gain
    # A choice that the log hardly ever made may bring any reward in the usual range.
    unknown = float(
        shares @ [fold.support.steps for fold in folds] * np.ptp(np.nanquantile(panel.rewards, [0.01, 0.99]))
    )
    widened = Estimate(gain.value, gain.lower - unknown, gain.upper + unknown)
    return Evidence(
        widened if groups > 1 else _unbounded(gain, panel, settings),
        gain.upper - gain.value,
        support.unsupported,
        support.overlap,
        _check(folds),
        estimate([fold.over_memoryless for fold in folds]),
        estimate([fold.base for fold in folds]),
        bounded=shows_range(np.concatenate([fold.panel.rewards for fold in folds])),
        vacuous=groups == 1,
    )


def _variance(estimate: Influence, panel: Panel) -> float:
    """Under the way of clustering that makes it largest (Liang and Zeger, 1986).

    A schedule shares out luck, but not the draw of episodes: those that took one action differ from their
    replays alike, by the very gain that is estimated.
    """
    groups, *schedules = panel.clusters
    drawn = tally(groups, estimate.drawn)
    grouped = drawn + tally(groups, estimate.steps)
    lucks = [estimate.steps, *(tally(schedule, estimate.steps) for schedule in schedules)]
    largest = max(grouped @ grouped, drawn @ drawn + max(luck @ luck for luck in lucks))
    return float(largest) * len(drawn) / max(len(drawn) - 1, 1) + estimate.unseen


def _check(folds: Sequence[_Judged]) -> Check:
    predicted, rewards = (
        np.concatenate([f.predicted for f in folds]),
        np.concatenate([f.panel.rewards for f in folds]),
    )
    groups = np.concatenate([len(folds) * fold.panel.clusters[0] + own for own, fold in enumerate(folds)])
    return check_predictions(predicted, rewards, groups)


def _hull(own: Estimate, held_out: Estimate) -> Estimate:
    return Estimate(
        (own.value + held_out.value) / 2, min(own.lower, held_out.lower), max(own.upper, held_out.upper)
    )


def _unbounded(gain: Estimate, panel: Panel, settings: Settings) -> Estimate:
    """Too few groups show nothing of how groups vary, so only the rewards' range limits the gain."""
    most = float(np.nanmax(panel.rewards, initial=0) - np.nanmin(panel.rewards, initial=0)) * settings.horizon
    return Estimate(min(max(gain.value, -most), most), -most, most)
