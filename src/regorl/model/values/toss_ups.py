"""The parts of a policy in which its first choice cannot be told apart from its second.

A part is one of a table's states, or one of the rules that are shown for a policy on numbers.
"""

import numpy as np

from regorl.memory.automaton import States
from regorl.memory.steps import Steps
from regorl.model.record import Record
from regorl.model.values.actions import evaluator
from regorl.model.values.returns import Returns
from regorl.planning.numeric import NumericPolicy, fires
from regorl.planning.table import TablePolicy
from regorl.support.arrays import Flags, Floats, Ints
from regorl.world.regression.panel import Panel

DRAWS = 10
MOST_WORK = 1e7  # a table's transitions × steps. A larger one gets no marks
LEAST_TRANSITIONS, LEAST_STEPS = 20_000, 25  # what a step and a world cost at least, in those units
ROLLED = 250  # logged steps from which a world of regressions is rolled out
LOOKAHEAD = 60  # steps. Earlier decisions are judged as if they came this late


def toss_ups(model: Record, steps: Steps) -> tuple[int, ...]:
    """The numbers of those parts. `steps` are a sample of the log."""
    policy = model.policy
    if model.world is None or policy.actions < 2:
        return ()
    if isinstance(policy, NumericPolicy):
        return tuple(np.flatnonzero(_of_rules(model, policy, steps)).tolist())
    outcomes = 2 + sum(len(model.vocabulary.columns[column].labels) for column in policy.automaton.watched)
    transitions = len(policy.advice) * policy.actions * outcomes
    if transitions and (transitions + LEAST_TRANSITIONS) * (policy.horizon + LEAST_STEPS) <= MOST_WORK:
        return tuple(np.flatnonzero(_of_states(model, policy)).tolist())
    return ()


def _of_states(model: Record, policy: TablePolicy) -> Flags:
    """Those that are close at every step. With time to spare, even a needed move ties with waiting."""
    known = np.array([advice.state for advice in policy.advice], np.int64)
    states, times = list(np.tile(known.T, policy.horizon)), np.arange(policy.horizon).repeat(len(known))
    gaps = _gaps(model, states, times, times, np.ones((len(times), policy.actions), bool))
    return (gaps.tried & _close(gaps, model)).reshape(-1, len(known)).all(axis=0)


def _of_rules(model: Record, policy: NumericPolicy, steps: Steps) -> Flags:
    """Those that are close on average over their logged steps. One step's rollouts would be too noisy."""
    episodes, insight = steps.episodes, model.training.insight
    rules, held = (insight and insight.nearest) or policy.rules, policy.world.trace(Panel(steps))
    # "The best action" is close to the second in some states and not in others, so an average says nothing.
    fixed = np.array([isinstance(rule.action, int) for rule in rules])
    if not fixed.any():
        return fixed
    deciding = np.argmax([fires(rule, held, episodes.times) for rule in rules], axis=0)
    order = np.random.default_rng(model.training.seed).permutation(
        np.flatnonzero(episodes.times < policy.horizon)
    )
    rows = np.concatenate(
        [order[deciding[order] == own][: ROLLED // len(rules)] for own in range(len(rules))]
    )
    times, last = episodes.times[rows], policy.horizon - 1
    opened = (
        np.ones((len(rows), policy.actions), bool) if episodes.allowed is None else episodes.allowed[rows]
    )
    gaps = _gaps(model, list(held[:, rows]), times, last - (last - times) % LOOKAHEAD, opened)

    inside = (deciding[rows, None] == np.arange(len(rules))) & gaps.tried.T
    shares = inside / inside.sum(axis=0).clip(1)
    means = gaps._replace(
        values=gaps.values @ shares, deviations=gaps.deviations @ shares, unseen=gaps.unseen @ shares
    )
    return _close(means, model)[0] & inside.any(axis=0) & fixed


def _gaps(model: Record, states: States, times: Ints, judged: Ints, opened: Flags) -> Returns:
    """The lead of the advice at `times` over the second choice, valued at the steps `judged`."""
    policy, choices = model.policy, np.zeros((2, len(times)), int)
    for step in np.unique(times).tolist():
        rows = np.flatnonzero(times == step)
        held = [each[rows] for each in states]
        first = policy.probabilities(held, step, opened[rows]).argmax(axis=1)
        others = policy.probabilities(
            held, step, opened[rows] & (np.arange(policy.actions) != first[:, None])
        )
        choices[:, rows] = first, np.where(others.any(axis=1), others.argmax(axis=1), first)
    found = evaluator(model, DRAWS)(states, judged, choices)

    def gap(values: Floats) -> Floats:
        return values[..., :1, :] - values[..., 1:, :]

    rounding = 1e-9 * np.abs(found.values).max()
    tried = found.tried.all(axis=0) & (choices[0] != choices[1])
    return Returns(
        gap(found.values),
        gap(found.deviations),
        np.hypot(*found.unseen)[None] + rounding,
        tried[None],
        found.freedom,
    )


def _close(gaps: Returns, model: Record) -> Flags:
    return np.abs(gaps.values) <= gaps.margins(model.training.delta)
