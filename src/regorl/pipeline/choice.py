"""Choosing between the best structure and its near misses, by what their plans would earn.

Once a process is known to have memory, a near miss of the search may well be real too. The score cannot
settle that, so the choice is a Bayes decision: the plan with the highest expected return, with odds
against the near miss. With b = exp(TEMPER × its evidence), it is kept if

    gain where it is real  >  ODDS / max(b, 1) × loss where it is not,

and of several, the one with the largest b × margin.

That favours memory which settles a close choice, such as where not to look twice, and rejects noise that
overturns a clear one. A component that only just pays, beside one that pays hugely, meets the same test.
So do those that only predict observations, if they leave the states too few steps to show a gain.
"""

from copy import replace
from functools import reduce
from math import exp

import numpy as np

from regorl.learners.auto.learn import Findings
from regorl.memory.events import REWARD
from regorl.memory.kinds import Kind
from regorl.planning.cautious import Plan, plan
from regorl.planning.policy import Policy
from regorl.settings import Settings
from regorl.support.arrays import Ints, positions
from regorl.world.counting import Counter
from regorl.world.dynamics import Dynamics, estimate
from regorl.world.structure import END, Structure, without
from regorl.world.tabular import TabularWorld

MATERIAL = 0.05  # of the policy's gain over the log; with evidence, down to a tenth of that
SUPPORT = 30  # steps for each state and action
MOST_EDGES = 200_000  # of an MDP that is worth planning several more times
SETTLED, FAINT = 30.0, 0.05  # nats, and a share of the strongest component's: below both, one is in doubt
ODDS = 2.0  # against a near miss being real
TEMPER = 0.5  # how much of its evidence counts


def choose(base: Plan, found: Findings, count: Counter, settings: Settings) -> Plan:
    """The plan of the near miss that pays best, or `base`, or that without a component that barely pays."""
    small = sum(len(stage.rows) for stage in base.dynamics.stages) <= MOST_EDGES
    best = found.best
    doubted = _distracting(base, found) or (_faint(found) if small else ())
    if doubted and found.verdicts.keys().isdisjoint(doubted):
        others = tuple(part for part in best.automaton.components if part not in doubted)
        rivals = [Structure.on(replace(best.automaton, components=(*others, *doubted)), best.dependencies)]
        best = Structure.on(
            replace(best.automaton, components=others), reduce(without, doubted, best.dependencies)
        )
        base = plan(TabularWorld.fit(best, count(best.automaton)), settings)
    else:
        rivals = list(found.near_misses()) if small else []
    steps, chosen, best_margin = found.steps, base, 0.0
    score = found.scorer.score
    logged = np.nansum(steps.episodes.rewards) / len(steps.episodes) / steps.rewards.unit
    for rival in rivals:
        automaton, counted = rival.automaton, count(rival.automaton)
        bold = plan(TabularWorld.fit(rival, counted), settings)
        idle = estimate(TabularWorld.fit(replace(best, automaton=automaton), counted))
        starts = np.column_stack(np.broadcast_arrays(*automaton.start(steps.openings)))
        (hoped, forgone), (risked, safe) = (
            [_value(option.policy, dynamics, starts, settings.discount) for option in (bold, base)]
            for dynamics in (bold.dynamics, idle)
        )
        belief = exp(TEMPER * min(score(rival.dependencies) - score(best.dependencies), SETTLED))
        margin = belief * (hoped - forgone - ODDS / max(belief, 1) * (safe - risked))
        material = MATERIAL / min(max(belief, 1), 10)
        if hoped - forgone > material * abs(hoped - logged) and margin > best_margin:
            chosen, best_margin = bold, margin
    return chosen


def _faint(found: Findings) -> tuple[Kind, ...]:
    parts, evidence = found.best.automaton.components, found.evidence(found.best)
    faint = parts and min(evidence) < min(SETTLED, FAINT * max(evidence))
    return (parts[int(np.argmin(evidence))],) if faint else ()


def _distracting(base: Plan, found: Findings) -> tuple[Kind, ...]:
    """Those that only predict observations, beside others that predict returns, if the log is spread thin."""
    parts, dependencies = found.best.automaton.components, found.best.dependencies
    aside = tuple(part for part in parts if part not in (*dependencies[REWARD], *dependencies[END]))
    thin = SUPPORT * base.dynamics.counts.size > base.dynamics.counts.sum()
    return aside if thin and len(aside) < len(parts) else ()


def _value(policy: Policy, dynamics: Dynamics, starts: Ints, discount: float) -> float:
    """The mean return from `starts` of a policy whose components are the first of those of the dynamics."""
    unread = slice(len(policy.automaton.components), len(dynamics.automaton.components))
    states, allowed = list(np.delete(dynamics.states, unread, axis=1).T), np.ones(dynamics.counts.shape, bool)
    values = np.zeros(len(allowed))
    for step in reversed(range(policy.horizon)):
        returns = dynamics.rewards + discount * dynamics.expected(values, values.min())
        values = (policy.probabilities(states, step, allowed) * returns).sum(axis=1)
    return float(values[positions(dynamics.states, starts)].mean())
