"""What the logging policy earned."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from regorl.assessment.sampling_error import margin_factor, standard_error
from regorl.log.episodes import Episodes, Log
from regorl.support.arrays import Floats, tally

CHANCE = 1e-3  # below this, that all the longest episodes terminated is no coincidence


@dataclass(frozen=True)
class Baseline:
    mean: float  # the log's mean return over the horizon
    margin: float  # of its interval, on each side
    limits: tuple[float, float]  # on any return, by the range of the rewards
    completed: Floats  # [horizon] the mean return from each step on, had no episode been cut short


def baseline(log: Log, sample: Episodes, horizon: int, discount: float, delta: float) -> Baseline:
    """The margin comes from the `sample`. An unmeasured reward counts as the mean at its step."""
    unit = float(np.nanmax(np.abs(sample.rewards), initial=0)) or 1.0  # keeps sums and squares finite
    running, measured, paid, ended = sum(log.map(partial(_by_step, horizon=horizon, unit=unit)))  # type: ignore[misc]
    # Past the longest episode, the log's last step repeats.
    logged = np.minimum(np.arange(horizon), log.longest - 1)
    rewards = np.where(measured > 0, paid / measured.clip(1), paid.sum() / max(measured.sum(), 1))[logged]
    going, completed = 1 - ended[logged] / running[logged], np.zeros(horizon + 1)
    for step in reversed(range(horizon)):
        completed[step] = rewards[step] + discount * going[step] * completed[step + 1]
    mean = float(rewards * running @ discount ** np.arange(horizon)) / log.episodes

    filled = np.where(
        np.isnan(sample.rewards), rewards.take(sample.times, mode="clip"), sample.rewards / unit
    )
    earned = np.add.reduceat((sample.times < horizon) * filled * discount**sample.times, sample.offsets[:-1])
    groups, margin = np.unique(sample.groups, return_inverse=True)[1], np.ptp(np.append(filled, 0)) * horizon
    if groups.max() > 0:
        error = standard_error(influence := (earned - earned.mean()) / len(earned), tally(groups, influence))
        margin = margin_factor(int(groups.max()) + 1, delta) * error
    low, high, steps = float(filled.min()), float(filled.max()), float((discount ** np.arange(horizon)).sum())
    limits = min(low, low * steps, completed[0]) * unit, max(high, high * steps, completed[0]) * unit
    return Baseline(mean * unit, float(margin) * unit, limits, completed[:-1] * unit)


def steps_possible(log: Log, horizon: int) -> int:
    """The horizon, or the log's longest episode if its flags show that the process always ends there."""
    if horizon <= log.longest:
        return horizon
    running, *_, ended = sum(log.map(partial(_by_step, horizon=log.longest, unit=1.0)))  # type: ignore[misc]
    hazard = (ended[:-1].sum() + 1) / (running[:-1].sum() + 2)
    return log.longest if ended[-1] == running[-1] and hazard ** ended[-1] < CHANCE else horizon


def _by_step(episodes: Episodes, horizon: int, unit: float) -> Floats:
    """At each step: the episodes running, the measured rewards, their sum, and the episodes that end."""
    running = np.bincount(episodes.lengths - 1, minlength=horizon)[::-1].cumsum()[::-1]
    paid = np.bincount(episodes.times, np.nan_to_num(episodes.rewards / unit), horizon)
    measured = np.bincount(episodes.times, ~np.isnan(episodes.rewards), horizon)
    ended = np.bincount(episodes.lengths - 1, episodes.terminated, horizon)
    return np.array([running[:horizon], measured[:horizon], paid[:horizon], ended[:horizon]])
