"""The assessment of a policy whose states can be listed, by replays of the log."""

from copy import replace
from functools import partial

import numpy as np

from regorl.assessment.baseline import baseline, steps_possible
from regorl.assessment.diagnostics import check_cells, overlap_of
from regorl.assessment.episodic import knowledge_lasts, weighted_episodes
from regorl.assessment.gain import Evidence
from regorl.assessment.history import check_history
from regorl.assessment.interval import Intervals, Replays, replays
from regorl.assessment.logged_return import logged_return
from regorl.assessment.result import Assessment, Estimate
from regorl.assessment.sampling_error import shows_range
from regorl.assessment.trajectories import Trajectories
from regorl.assessment.verdict import assessment_of
from regorl.log.episodes import Episodes, Log
from regorl.log.labels import Vocabulary
from regorl.log.sample import first_steps, sample
from regorl.memory.words import Words
from regorl.planning.policy import Policy

WHOLE_STEPS = 100_000  # a larger log is assessed on a sample, which grows as the root of its size
MOST_STEPS, MOST_CELLS = 2_000_000, 10_000_000


def assessed_sample(log: Log) -> Episodes:
    steps = int((WHOLE_STEPS * max(log.steps, WHOLE_STEPS)) ** 0.5)
    return sample(log, min(steps, MOST_STEPS, MOST_CELLS // len(log.vocabulary.columns)), seed=1)


def assess(
    log: Log,
    policy: Policy,
    memoryless: Policy | None = None,
    *,
    against: Policy | None = None,
    delta: float,
    discount: float,
    known: Vocabulary | None = None,
    episodes: Episodes | None = None,
    history: bool = False,
    fitted: bool = True,
) -> Assessment:
    """The gain is over the log, or over `against`, which has the same automaton.

    known: the policies' vocabulary, if the log's goes on past it.
    episodes: `assessed_sample(log)`, if the caller has it already.
    history: also check whether history matters.
    fitted: whether the policies may have been chosen on this log, and so be flattered by its luck.
    """
    horizon, episodes = steps_possible(log, policy.horizon), episodes or assessed_sample(log)
    compared = [policy, *filter(None, [against])]
    trace = partial(
        Trajectories,
        known=known or log.vocabulary,
        policies=compared,
        actions=len(log.vocabulary.action.labels),
    )
    traced, checked = trace(episodes), None
    if history:
        small = len(episodes.actions) <= WHOLE_STEPS
        checked = check_history(
            traced if small else trace(first_steps(episodes, WHOLE_STEPS)), log.vocabulary
        )
    evidence = _evidence(traced, policy, memoryless, against, horizon, discount, delta, fitted)
    paid = log
    if np.isnan(episodes.rewards).any():
        episodes = replace(episodes, rewards=traced.rewards * traced.unit)
        paid = Log.of(episodes, log.vocabulary, log.roles)
    logged = baseline(paid, episodes, horizon, discount, delta)
    words = Words(log.vocabulary, policy.automaton.rewards)
    return assessment_of(evidence, logged, words, log.episodes, delta, checked)


def _evidence(
    log: Trajectories,
    policy: Policy,
    memoryless: Policy | None,
    against: Policy | None,
    horizon: int,
    discount: float,
    delta: float,
    fitted: bool,
) -> Evidence:
    logged, guesses = logged_return(log, horizon, discount)
    policies = [policy, *(each for each in (memoryless, against) if each not in (None, policy))]
    found = replays(
        log, [log.decision_rules(each, horizon) for each in filter(None, policies)], discount, guesses
    )
    if lasting := knowledge_lasts(log):
        for each, replayed in zip(filter(None, policies), found, strict=True):
            replayed.append(weighted_episodes(log, each, discount, guesses))
    if not fitted:
        found = [[replace(plain, optimism=0.0), *richer] for plain, *richer in found]
    forgetful, other = (found[policies.index(each)] if each else None for each in (memoryless, against))
    intervals, ours, theirs = Intervals(log, discount, guesses, delta), found[0], other or [logged]

    def scaled(estimate: Estimate) -> Estimate:
        return Estimate(estimate.value * log.unit, estimate.lower * log.unit, estimate.upper * log.unit)

    def gain(first: Replays, second: Replays) -> Estimate:
        return Estimate(0.0, 0.0, 0.0) if first is second else scaled(intervals.between(first, second))

    judged, value = [ours, *filter(None, [other])], intervals.of(ours)
    overlaps = [overlap_of(log, np.asarray(each[0].visits)) for each in judged]
    return Evidence(
        gain(ours, theirs),
        intervals.margin(ours[0], theirs[0]) * log.unit,
        unsupported=min(max(float(each[0].lost.sum()) for each in judged), 1.0),
        overlap=max(overlaps, key=lambda rows: sum(row.unsupported for row in rows)),
        check=check_cells(log),
        over_memoryless=gain(ours, forgetful) if forgetful else None,
        base=gain(other, [logged]) if other else None,
        value=scaled(value),
        memoryless=scaled(intervals.of(forgetful)) if forgetful else None,
        disputed=intervals.point(ours) != ours[0].value,
        lasting=lasting,
        bounded=shows_range(log.episodes.rewards),
        vacuous=intervals.is_vacuous(value),
    )
