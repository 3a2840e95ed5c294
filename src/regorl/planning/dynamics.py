"""The estimated MDP over an automaton's states."""

from dataclasses import dataclass

import numpy as np

from regorl.automaton.events import ACTION, REWARD, after, before
from regorl.automaton.product import Automaton
from regorl.errors import RegorlError
from regorl.limits import MAX_STATES
from regorl.log.labels import UNKNOWN
from regorl.planning.transitions import Transitions
from regorl.prediction.forecast import Edges, Forecast, forecast
from regorl.prediction.targets import END, Dependencies, Feature
from regorl.support.arrays import Floats, Ints, as_matrix, distinct

EXPANSIONS = 8  # how many steps beyond the logged states the planner looks
MOST_EDGES = 2e6

Rows = dict[Feature, Ints]  # a component maps to its state


@dataclass(frozen=True)
class Dynamics:
    """S states and A actions. Rewards are in the automaton's reward unit."""

    automaton: Automaton
    states: Ints  # [S, positions of a State]; the logged ones come first
    counts: Floats  # [S, A] logged steps
    rewards: Floats  # [S, A]
    reward_variances: Floats  # [S, A]
    doubt: Floats  # [S, A]
    stages: list[Edges]  # their product leads from (state, action) to the next state, or to S if unplanned

    def expected(self, values: Floats) -> Floats:
        """[S, A] The mean of `values` ([S + 1]) at the next step; 0 once the process has ended."""
        for stage in reversed(self.stages):
            values = stage @ values
        return values.reshape(self.counts.shape)

    def value(self, actions: Ints, starts: list[Ints], discount: float) -> float:
        """The expected return of `actions` ([horizon, S]) over episodes that open in the logged states `starts`."""
        worth, every = np.zeros(len(self.states)), np.arange(len(self.states))
        for chosen in actions[::-1]:
            worth = (self.rewards + discount * self.expected(np.append(worth, worth.min())))[every, chosen]
        columns = [np.concatenate(pair) for pair in zip(self.states.T, starts, strict=True)]
        numbers, _ = distinct(columns, len(columns[0]))
        return float(np.bincount(numbers[: len(every)], worth)[numbers[len(every) :]].mean())


def estimate(
    transitions: Transitions,
    automaton: Automaton,
    dependencies: Dependencies,
    actions: int,
    most_states: int = MAX_STATES,
) -> Dynamics:
    """The dynamics over the logged states and, up to `most_states`, those that the estimate leads to."""
    numbers, examples = distinct(transitions.states, len(transitions.counts))
    if len(examples) > MAX_STATES:
        raise RegorlError(
            f"the model would have {len(examples):,} states, and the limit is {MAX_STATES:,}; use fewer or coarser observation columns"
        )
    states = as_matrix(transitions.states, len(numbers))[examples]
    for expansion in range(EXPANSIONS + 1):
        rewards, doubt, stages, following = _unfold(states, actions, transitions, automaton, dependencies)
        everything = np.concatenate([states, following])
        places, firsts = distinct(list(everything.T), len(everything))
        known = np.full(len(firsts), len(states))
        known[places[: len(states)]] = np.arange(len(states))
        fresh = everything[firsts[known == len(states)]]
        edges = sum(len(stage.rows) for stage in stages) * len(firsts) / len(states)
        if not len(fresh) or len(firsts) > most_states or edges > MOST_EDGES or expansion == EXPANSIONS:
            break
        states = np.concatenate([states, fresh])
    stages.append(
        Edges(
            np.arange(len(following)), known[places[len(states) :]], np.ones(len(following)), len(following)
        )
    )
    shape = len(states), actions
    counts = np.bincount(
        numbers * actions + transitions.fields[ACTION], transitions.counts, len(states) * actions
    )
    mean, square = rewards.means.reshape(2, *shape)
    return Dynamics(
        automaton,
        states,
        counts.reshape(shape),
        mean,
        np.maximum(square - mean**2, 0),
        doubt.reshape(shape),
        stages,
    )


def as_rows(automaton: Automaton, states: list[Ints]) -> Rows:
    return dict(zip([*automaton.components, *map(before, automaton.watched)], states, strict=True))


def values(rows: Rows, features: tuple[Feature, ...]) -> list[Ints]:
    return [
        rows[feature] if isinstance(feature, int) else feature.value(rows[feature]) for feature in features
    ]


def _unfold(
    states: Ints, actions: int, transitions: Transitions, automaton: Automaton, dependencies: Dependencies
) -> tuple[Forecast, Floats, list[Edges], Ints]:
    """Draw the targets one after another, forgetting on the way what nothing later reads."""
    logged = as_rows(automaton, transitions.states) | transitions.fields
    rows = as_rows(automaton, list(np.repeat(states, actions, axis=0).T))
    rows[ACTION] = np.tile(np.arange(actions), len(states))
    count, stages, forecasts = len(states) * actions, [], []
    for position, (target, features) in enumerate(dependencies.items()):
        taught = np.flatnonzero(logged[target] != UNKNOWN)
        if not len(taught):  # episodes of one step show no sequel
            rows[target] = np.full(count, UNKNOWN)
            continue
        sums = (transitions.rewards, transitions.squares) if target == REWARD else ()
        known = [feature[taught] for feature in values(logged, features)]
        predicted = forecast(
            known, logged[target][taught], transitions.counts[taught], values(rows, features), count, sums
        )
        forecasts.append((predicted, len(stages)))

        needed = _needed(automaton, dependencies, position)
        rows = {key: codes for key, codes in rows.items() if key in needed}
        to_nodes, rows, nodes = _branch(rows, predicted.shares)
        laws = predicted.laws.take(nodes)
        if target == END:
            going = laws.columns == 0
            laws = Edges(laws.rows[going], laws.columns[going], laws.weights[going], laws.height)
        to_outcomes, rows, outcomes = _branch(rows, laws)
        rows[target], count = outcomes, len(outcomes)
        stages += [to_nodes, to_outcomes]

    doubts = []
    for predicted, depth in forecasts:
        doubts.append(predicted.doubt)
        for stage in reversed(stages[:depth]):
            doubts[-1] = stage @ doubts[-1]
    unread = np.full(count, UNKNOWN)
    state = [rows.get(key, unread) for key in as_rows(automaton, transitions.states)]
    following = automaton.advance(state, {field: rows.get(field, unread) for field in transitions.fields})
    return forecasts[0][0], np.max(doubts, axis=0), stages, as_matrix(following, count)


def _needed(automaton: Automaton, dependencies: Dependencies, position: int) -> set[Feature]:
    later = {feature for features in list(dependencies.values())[position + 1 :] for feature in features}
    read = {field for component in automaton.components for field in component.reads}
    carried = {after(c) if after(c) in dependencies else before(c) for c in automaton.watched}
    return later | read | carried | set(automaton.components)


def _branch(rows: Rows, edges: Edges) -> tuple[Edges, Rows, Ints]:
    """Pair each row with the columns that it leads to. Returns the edges to the distinct pairs, and the pairs."""
    keys, _ = distinct(list(rows.values()), edges.height)
    pairs, examples = distinct([keys[edges.rows], edges.columns], len(edges.rows))
    origins = edges.rows[examples]
    return (
        Edges(edges.rows, pairs, edges.weights, edges.height),
        {key: codes[origins] for key, codes in rows.items()},
        edges.columns[examples],
    )
