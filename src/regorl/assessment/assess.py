"""The assessment of a policy: its return, the log's, and whether the one beats the other."""

from math import ceil, floor, hypot, log10

import numpy as np

from regorl.assessment.baseline import baseline, returns
from regorl.assessment.history import check_history
from regorl.assessment.interval import Interval, interval, margin_factor
from regorl.assessment.moments import Moments, choices
from regorl.assessment.replay import Task
from regorl.assessment.result import Assessment, Estimate
from regorl.automaton.product import Automaton
from regorl.learners.sample import sample
from regorl.log.episodes import Log
from regorl.model.model import Model
from regorl.planning.policy import Policy
from regorl.support.arrays import Ints

MOST_STEPS = 100_000  # a larger log is assessed on a sample


def assess(model: Model, log: Log) -> Assessment:
    """Assess a model on a log in its vocabulary, and check whether history matters there."""
    training = model.training
    return assess_policy(
        log, model.automaton, model.policy, model.memoryless, training.delta, training.discount, history=True
    )


def assess_policy(
    log: Log,
    automaton: Automaton,
    policy: Policy,
    memoryless: Policy | None,
    delta: float,
    discount: float,
    *,
    history: bool = False,
) -> Assessment:
    horizon, episodes = policy.horizon, sample(log, MOST_STEPS, seed=1)
    moments = Moments(episodes, automaton, max(horizon, log.longest))
    unit = float(np.abs(episodes.rewards).max()) or 1.0
    logged = baseline(log, horizon, discount, unit)
    weights = np.ones(len(episodes.actions)) if episodes.probabilities is None else 1 / episodes.probabilities

    def evaluate(policy: Policy, states: list[Ints]) -> Interval:
        situations, actions = choices(policy, states, moments)
        return interval(
            Task(moments, episodes.rewards / unit, weights, situations, actions, discount, logged.completed),
            delta,
        )

    plain = (
        evaluate(memoryless, moments.states[len(automaton.components) :])
        if memoryless and memoryless is not policy
        else None
    )
    found = evaluate(policy, moments.states)
    plain = found if memoryless is policy else plain

    groups = np.unique(episodes.groups, return_inverse=True)[1]
    deviations = returns(episodes, horizon, discount, unit)
    sums = np.bincount(groups, deviations - deviations.mean()) / len(episodes)
    margin = found.upper - found.lower
    if len(sums) > 1:
        margin = margin_factor(len(sums), delta) * np.sqrt(sums @ sums * len(sums) / (len(sums) - 1))
    # Episodes that were cut short lower the log's mean, and must not flatter the policy.
    edge, doubt = (
        found.value - max(logged.mean, logged.completed[0]),
        hypot(found.value - found.lower, margin),
    )
    improves = bool(edge > doubt + 1e-9)
    needed = (
        _round_up(len(episodes) * max(doubt / edge, 1.1) ** 2)
        if not improves and edge > doubt / 30 + 1e-9
        else None
    )
    worse = logged.mean - found.value > hypot(found.upper - found.value, margin) + 1e-9
    return Assessment(
        *_scaled(found, unit),
        confidence=1 - delta,
        logged=logged.mean * unit,
        logged_lower=float(logged.mean - margin) * unit,
        logged_upper=float(logged.mean + margin) * unit,
        memoryless=plain and Estimate(*_scaled(plain, unit)),
        improves=improves,
        verdict=_verdict(improves, worse, needed, log.episodes),
        episodes=log.episodes,
        episodes_needed=None if worse else needed,
        unsupported=float(found.unsupported),
        history=check_history(moments) if history else None,
    )


def _scaled(found: Interval, unit: float) -> tuple[float, float, float]:
    return float(found.value * unit), float(found.lower * unit), float(found.upper * unit)


def _round_up(count: float) -> int:
    """To two significant figures."""
    step = 10 ** max(floor(log10(count)) - 1, 0)
    return ceil(count / step) * step


def _verdict(improves: bool, worse: bool, needed: int | None, episodes: int) -> str:
    if improves:
        return "The policy improves on the log."
    if worse:
        return "The policy does worse than the log."
    unknown = "The data cannot tell whether the policy improves on the log."
    if needed is None:
        return f"{unknown} It shows no gain so far, so more episodes like these may not settle it."
    return f"{unknown} If the estimated gain is real, roughly {needed:,} episodes would show it; the log has {episodes:,}."
