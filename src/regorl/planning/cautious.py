"""Backward induction that leaves the log's habits only on evidence.

An action is ranked by its estimated value less some standard errors. The rarer the log's policy made it,
the more it takes: where all actions were equally common, the best estimate nearly decides alone.
"""

import numpy as np

from regorl.automaton.events import ACTION
from regorl.automaton.product import Automaton
from regorl.learners.learned import Settings
from regorl.planning.dynamics import Dynamics, as_rows, values
from regorl.planning.policy import Policy
from regorl.planning.tabulate import PolicyBuilder
from regorl.planning.transitions import Transitions
from regorl.prediction.forecast import forecast
from regorl.support.arrays import Floats, Ints, distinct

CAUTION = 0.3  # standard errors asked of every action
RARITY = 0.8  # more for each factor e by which the log preferred another
MOST_CAUTION = 3.0
CARRIED = 0.3  # the part of the penalty that counts against reaching a state
SLIP = 0.01  # the chance that a step goes astray, so that of two equal plans the shorter wins


def plan(transitions: Transitions, dynamics: Dynamics, settings: Settings) -> Policy:
    automaton = dynamics.automaton
    habits = _habits(transitions, automaton, dynamics)
    caution = np.minimum(CAUTION + RARITY * np.log(habits.max(axis=1, keepdims=True) / habits), MOST_CAUTION)
    availability = _availability(transitions, automaton, dynamics)
    visits = dynamics.counts / dynamics.counts.sum()

    builder = PolicyBuilder(
        dynamics.states,
        dynamics.counts.astype(np.int64),
        components=len(automaton.components),
        horizon=settings.horizon,
    )
    worth = np.zeros(len(dynamics.states))
    for step in reversed(range(settings.horizon)):
        worth = settings.discount * np.append((1 - SLIP) * worth + SLIP * worth.min(), worth.min())
        future = dynamics.expected(worth)
        returns = dynamics.rewards + future
        variance = dynamics.reward_variances + np.maximum(dynamics.expected(worth**2) - future**2, 0)
        # A few steps can agree by luck, so a thin cell is taken to vary as much as the log does.
        overall = (visits * (variance + (returns - (visits * returns).sum()) ** 2)).sum()
        penalty = caution * np.sqrt(dynamics.doubt * (variance + dynamics.doubt * overall))
        preferences = np.where(availability > 0, (returns - penalty).round(10), -np.inf)
        builder.add(step, preferences)
        worth = _first_available(returns - CARRIED * penalty, preferences, availability)
    return builder.build()


def _habits(transitions: Transitions, automaton: Automaton, dynamics: Dynamics) -> Floats:
    """[S, A] The logging policy, pooled wherever the log shows no difference."""
    logged, planned = as_rows(automaton, transitions.states), as_rows(automaton, list(dynamics.states.T))
    features = tuple(reversed(logged))[:6]
    predicted = forecast(
        values(logged, features),
        transitions.fields[ACTION],
        transitions.counts,
        values(planned, features),
        len(dynamics.states),
    )
    return np.maximum(predicted.dense(dynamics.counts.shape[1]), 1e-6)


def _availability(transitions: Transitions, automaton: Automaton, dynamics: Dynamics) -> Floats:
    """[S, A] How often each action is open. 0 if the log never took it with the state's observation."""
    memory, planned = len(automaton.components), len(dynamics.states)
    columns = [
        np.concatenate(pair)
        for pair in zip(dynamics.states.T[memory:], transitions.states[memory:], strict=True)
    ]
    seen, examples = distinct(columns, planned + len(transitions.counts))
    taken = _sum_by(seen[:planned], dynamics.counts, len(examples))
    visits = taken.sum(axis=1, keepdims=True)
    shown = np.where(visits > 0, taken, taken.sum(axis=0)) > 0
    if transitions.allowed is None:
        return shown[seen[:planned]].astype(float)
    opened = np.where(
        visits > 0, _sum_by(seen[planned:], transitions.allowed, len(examples)) / np.maximum(visits, 1), 1
    )
    return (shown * opened)[seen[:planned]]


def _sum_by(groups: Ints, rows: Floats, count: int) -> Floats:
    sums = np.zeros((count, rows.shape[1]))
    np.add.at(sums, groups, rows)
    return sums


def _first_available(returns: Floats, preferences: Floats, availability: Floats) -> Floats:
    """[S] The mean return of the most preferred action that is open."""
    order = np.argsort(-preferences, axis=1, kind="stable")
    opened = np.take_along_axis(availability, order, 1)
    chosen = opened * np.cumprod(np.column_stack([np.ones(len(order)), 1 - opened[:, :-1]]), axis=1)
    return (chosen * np.take_along_axis(returns, order, 1)).sum(axis=1) / chosen.sum(axis=1)
