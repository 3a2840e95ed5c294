"""From a world of regressions on: plan, simplify, and assess with the whole line rerun in each fold."""

from copy import replace

import numpy as np

from regorl.assessment.baseline import baseline
from regorl.assessment.cross_fit import Candidate, cross_fit, judge
from regorl.assessment.gain import Evidence
from regorl.assessment.result import Assessment
from regorl.assessment.verdict import assessment_of
from regorl.learners.auto.contest import FIT_STEPS, Regressed, find_regressions
from regorl.learners.auto.regression.generous import generous_terms
from regorl.learners.auto.regression.library import MOST_LABELS, MOST_SIGNALS
from regorl.log.episodes import Episodes, Log
from regorl.log.sample import ranks, sample
from regorl.memory.automaton import Automaton
from regorl.memory.events import column_of, is_before
from regorl.memory.words import Words
from regorl.model.insights import insights, typical_states
from regorl.pipeline.fitted import Fitted
from regorl.planning.backward import plan_backward
from regorl.planning.numeric import NumericPolicy
from regorl.planning.optimism import optimistic
from regorl.planning.rollouts import Rollouts
from regorl.planning.simplest import Simplified, Simplifier
from regorl.settings import Settings
from regorl.world.regression.fit import fit_world
from regorl.world.regression.panel import Panel
from regorl.world.regression.world import RegressionWorld

ASSESSED_CELLS = 15_000_000  # steps times terms
MOSTLY = 0.85  # if so many episodes are new to the search, the assessment does without the rest
FOLD_WORK = 0.5  # a fold has half the episodes, and simulates half as many


def fit_numeric(log: Log, found: Regressed, settings: Settings) -> Fitted:
    chosen = _planned(found, settings).simplified()
    policy = replace(chosen.policy, advice=typical_states(found.world, found.panel))
    told = insights(chosen, found.panel)
    return Fitted(policy, found.world, chosen.memoryless, (), (), told, _assess(log, found, chosen, settings))


def _planned(found: Regressed, settings: Settings, work: float = 1.0) -> Simplifier:
    found.panel.forget()
    rollouts = Rollouts(found.world, found.panel, settings, work)
    watched = sorted(
        {column_of(field) for part in found.components for field in part.reads if is_before(field)}
    )
    automaton = Automaton(found.components, tuple(watched), found.panel.steps.rewards)  # type: ignore[arg-type]
    planned = NumericPolicy(
        automaton,
        settings.horizon,
        found.world.actions,
        found.world,
        plan_backward(rollouts),
        open_ended=settings.open_ended,
    )
    index = optimistic(planned.values, rollouts)
    return Simplifier([planned, replace(planned, values=index)] if index else [planned], rollouts)


def assessed_steps(log: Log, world: RegressionWorld) -> int:
    """As many as fit in memory. More of a larger log are read, so that intervals go on narrowing."""
    columns = log.vocabulary.columns
    labels = min(
        sum(min(len(column.labels), MOST_LABELS) for column in columns if not column.cuts), MOST_SIGNALS
    )
    usual = ASSESSED_CELLS / (80 + max(len(columns), labels / 2) + world.actions + 3 * world.layout.size)
    return int(usual * min(max(log.steps / usual, 1) ** (1 / 3), 3))


def concluded(
    evidence: Evidence, log: Log, world: RegressionWorld, panel: Panel, settings: Settings
) -> Assessment:
    episodes, paid = panel.steps.episodes, log
    if (blank := np.isnan(panel.rewards)).any():  # whether a reward is measured may depend on the action
        expected = world.reward(world.trace(panel), panel.actions)
        episodes = replace(episodes, rewards=np.where(blank, expected, panel.rewards))
        paid = Log.of(episodes, log.vocabulary, log.roles)
    logged = baseline(paid, episodes, settings.horizon, settings.discount, settings.delta)
    words = Words(log.vocabulary, panel.steps.rewards)
    return assessment_of(evidence, logged, words, log.episodes, settings.delta)


def _latest(log: Log, searched: Panel, steps: int, seed: int) -> Panel:
    """The end of a longer sample, which the search did not reach if the log is large."""
    drawn = sample(log, searched.size + steps, seed)
    last = drawn.offsets[1:] > drawn.offsets[-1] - steps
    fresh = ~np.isin(drawn.groups, searched.steps.episodes.groups)
    return searched.on(drawn.take(last & fresh if fresh[last].mean() > MOSTLY else last))


def _assess(log: Log, found: Regressed, chosen: Simplified, settings: Settings) -> Assessment:
    searched = found.panel.steps.episodes

    def fit(episodes: Episodes) -> Candidate:
        if np.isin(assessed.groups[touched], episodes.groups).all():  # the search saw none of the other half
            both = Episodes.join([searched, episodes.take(~np.isin(episodes.keys, searched.keys))])
            again = found._replace(world=fit_world(found.world, found.panel.on(both)))
        else:
            again = find_regressions(Log.of(episodes, log.vocabulary, log.roles), settings, found)
        simplifier = _planned(again, settings, FOLD_WORK)
        return Candidate(again.world, replace(simplifier.planned, rules=simplifier.rules), log.vocabulary)

    own, adjustment = (
        Candidate(found.world, chosen.policy, log.vocabulary, chosen.memoryless),
        generous_terms(found.panel),
    )
    steps = assessed_steps(log, found.world)
    if log.steps > 1.5 * FIT_STEPS:
        # Samples under one seed are nested, so the episodes past the fitted ones chose nothing.
        drawn = sample(log, FIT_STEPS + steps, settings.seed)
        unseen = ranks(drawn, settings.seed) / 2**64 > FIT_STEPS / log.steps
        unseen &= ~np.isin(drawn.groups, drawn.groups[~unseen])
        if unseen.mean() > 0.2:
            panel = found.panel.on(drawn.take(unseen))
            return concluded(judge(own, panel, adjustment, settings), log, found.world, panel, settings)
    panel = found.panel if found.panel.size == log.steps else _latest(log, found.panel, steps, settings.seed)
    touched = np.isin((assessed := panel.steps.episodes).groups, searched.groups)
    return concluded(
        cross_fit(own, fit, panel, adjustment, settings, touched), log, found.world, panel, settings
    )
