"""RegORL (algorithm 1): learn the automaton from half the episodes, and solve an MDP on the other half."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil, inf, log, log2
from typing import Any

import numpy as np

from regorl.errors import RegorlError
from regorl.learners.auto.given import weighed_alone
from regorl.learners.auto.learn import searched_sample
from regorl.learners.auto.sample import Sample
from regorl.learners.paper.adact import Merged, TooManyStates, adact_h
from regorl.learners.paper.distinct import LanguageTest, PrefixTest, Test, ThresholdTest
from regorl.learners.paper.suffixes import Traces
from regorl.learners.prior.parts import NO_PRIOR, Prior
from regorl.limits import MAX_STATES
from regorl.log.episodes import Episodes, Log
from regorl.log.labels import MISSING
from regorl.memory.automaton import Automaton
from regorl.memory.events import column_of, is_before
from regorl.memory.rewards import RewardClasses, reward_classes
from regorl.pipeline.fitted import Fitted
from regorl.planning.policy import Policy
from regorl.planning.solver import MarkovLog, Solver, compose, first_half, in_memory, markov_transformation
from regorl.planning.vi_lcb import LowerBounds, reward_scale, vi_lcb
from regorl.settings import Settings
from regorl.support.arrays import Floats, Ints

TESTS = {"adact-h": PrefixTest, "adact-h-a": PrefixTest, "language": LanguageTest}
EPSILON = 0.1  # the default accuracy, for rewards scaled to [0, 1]


def fit_published(
    log: Log,
    settings: Settings,
    *,
    method: str,
    solver: Solver | None = None,
    test: Test | None = None,
    max_concentrability: float | None = None,
    prior: Prior = NO_PRIOR,
) -> Fitted:
    if max_concentrability is not None and not 1 <= max_concentrability < inf:
        raise RegorlError(f"max_concentrability must be a number of 1 or more, not {max_concentrability}")
    episodes = in_memory(log)
    if np.isnan(episodes.rewards).any():
        raise RegorlError(f"{method} needs every reward, and this log has unmeasured ones")
    half = first_half(episodes.groups, settings.seed)
    if half.all():
        raise RegorlError(f"{method} splits the log in two, so it needs at least two episodes or groups")
    if prior.parts and not prior.components:
        raise RegorlError(f"{method} needs a memory whose states can be listed, and this one holds numbers")
    rewards, (_, width) = prior.rewards or reward_classes(episodes.rewards), reward_scale(episodes.rewards)
    factor = _known_factor(prior, rewards)
    traces = Traces.of(
        episodes.take(half), log.vocabulary, rewards, settings.horizon, factor if prior.parts else None
    )
    second = episodes.take(~half)

    test = TESTS[method]() if test is None else test
    approximate = method == "adact-h-a"
    epsilon = EPSILON * width if settings.epsilon is None else settings.epsilon
    asked = replace(settings, delta=settings.delta / 2, epsilon=epsilon / 2 if approximate else epsilon)

    # Q̄ and C̄. Where ADACT-H-A is not given them, it starts from two states a step and a ratio of 1.
    guess = 2 * settings.horizon + 2 if approximate else None, 1.0
    most, ratio = settings.max_states or guess[0], max_concentrability or guess[1]
    while True:
        log_delta = _log_delta(traces, settings.delta, most)
        rare = side_share(traces, epsilon / width, most, ratio) if approximate and most else 0
        try:
            merged = adact_h(traces, test, log_delta, rare=rare, most=min(most or inf, MAX_STATES))
        except TooManyStates as failure:
            if settings.max_states or most is None or most >= MAX_STATES:
                limit = "max_states" if most and most < MAX_STATES else "the limit of a model"
                raise TooManyStates(f"{failure} over all its steps, which is {limit}") from None
            most *= 2
            continue
        automaton = Automaton((merged.automaton, *factor.components), factor.watched, rewards)
        data = markov_transformation(second, log, automaton, asked)
        plan = (vi_lcb if solver is None else solver)(data)
        policy = compose(plan, data, automaton)
        reached = least_concentrability(policy, data) if approximate else 0
        if reached <= ratio or max_concentrability:
            break
        ratio *= 2 ** ceil(log2(reached / ratio))

    notes = [
        *_assumptions(episodes, settings, rewards),
        *_too_small(merged, traces, test, log_delta, log),
    ]
    if not settings.max_states and most != guess[0]:
        notes.append(f"ADACT-H-A doubled its bound on the states from {guess[0]:,} to {most:,}.")
    if not max_concentrability and ratio != guess[1]:
        notes.append(f"ADACT-H-A doubled its bound on the concentrability from 1 to {ratio:,.0f}.")
    if approximate and not max_concentrability:
        notes.append(
            f"The guarantee rests on a bound that you did not give: that the best policy's concentrability "
            f"is at most {ratio:,.0f}. That is a guess from the learned policy, which may be far from the "
            "best if a good action was seldom logged. If you know a bound, give it as max_concentrability."
        )
    if reached > ratio:
        notes.append(
            f"The guarantee may not apply: it needs a bound on the best policy's concentrability, and the "
            f"learned policy's is at least {reached:,.2f}, above the given bound of {ratio:g}."
        )
    if isinstance(plan, LowerBounds) and not plan.informative:
        notes.append(
            "The log is too small for VI-LCB to bound the return: its penalty outweighs the rewards. "
            "Wherever it does, the policy takes the action that the log took most."
        )
    if not prior.parts:
        return Fitted(policy, notes=tuple(notes))
    sample = Sample(searched_sample(log, settings)[0], log.vocabulary, rewards, prior.components)
    return Fitted(policy, notes=tuple(notes), verdicts=prior.judged(weighed_alone(sample)))


def _known_factor(prior: Prior, rewards: RewardClasses) -> Automaton:
    """The given automata, with the columns that their next move depends on."""
    parts: Any = tuple(prior.components)
    watched = {column_of(field) for part in parts for field in part.reads if is_before(field)}
    return Automaton(parts, tuple(sorted(watched)), rewards)


def _log_delta(traces: Traces, delta: float, most: int | None) -> float:
    """log(δ / (4 A O Q̄)), by default with Q̄ = 2 (AO)^H."""
    inputs = traces.alphabet.inputs
    return log(delta / (4 * inputs)) - (log(most) if most else log(2) + traces.horizon * log(inputs))


def side_share(traces: Traces, epsilon: float, states: int, concentrability: float) -> float:
    """ε / (4 Q̄ A O H C̄): a candidate with a smaller share of the episodes goes to a side state."""
    return epsilon / (4 * states * traces.alphabet.inputs * traces.horizon * concentrability)


def least_concentrability(policy: Policy, data: MarkovLog) -> float:
    """A lower confidence bound on the largest ratio of the policy's occupancy to the log's.

    Each chance of a move is at the low end of its exact binomial interval, and each logged occupancy at the
    high end. They share the solver's δ over every action, because the policy was chosen on the same rows.
    """
    from scipy.special import betainccinv, betaincinv

    size, episodes = data.state_count, len(data.by_step[0])
    risk = data.settings.delta / (size * data.action_count * (size + 2))
    choices = np.array([policy.choose(tuple(codes), 0) for codes in data.codes.tolist()])  # one step each
    logged = data.counts[np.arange(size), choices]
    most_logged = np.fmin(1, betainccinv(logged + 1, episodes - logged, risk))

    def arrivals(states: Ints, counts: Ints, trials: Ints | int, occupancy: Floats | float) -> Floats:
        return np.bincount(states, occupancy * betaincinv(counts, trials - counts + 1, risk), size)

    firsts, counts = np.unique(data.states[data.by_step[0]], return_counts=True)
    occupancy = arrivals(firsts, counts, episodes, 1)
    for rows in data.by_step[:-1]:
        rows = rows[(data.actions[rows] == choices[data.states[rows]]) & (data.next_states[rows] != MISSING)]
        moves, counts = np.unique(
            data.states[rows] * np.int64(size) + data.next_states[rows], return_counts=True
        )
        here, following = np.divmod(moves, size)
        occupancy = occupancy + arrivals(following, counts, logged[here], occupancy[here])
    return float((occupancy / most_logged)[~data.lost].max(initial=0))


def _assumptions(episodes: Episodes, settings: Settings, rewards: RewardClasses) -> Iterator[str]:
    """The ways in which the log is outside the theorems."""
    cut = int((~episodes.terminated & (episodes.lengths < settings.horizon)).sum())
    reasons = {
        f"rewards are real-valued, and memory reads them in {len(rewards)} classes": not rewards.exact,
        f"{cut:,} of the episodes were truncated before the horizon": cut > 0,
        "episodes of one group are not independent": bool((episodes.groups != episodes.keys).any()),
        "the actions that are open vary": episodes.allowed is not None and not episodes.allowed.all(),
    }
    return (f"The guarantee does not apply: {reason}." for reason, holds in reasons.items() if holds)


def _too_small(merged: Merged, traces: Traces, test: Test, log_delta: float, log: Log) -> Iterator[str]:
    """When no states were told apart, what the test could have seen at best."""
    automaton = merged.automaton
    if not isinstance(test, ThresholdTest) or max(automaton.widths) > 1 + automaton.sides:
        return
    needs = (
        test.need(traces.alphabet, traces.horizon - step, log_delta) / size
        for step, size in merged.runners_up.items()
    )
    shortfall = min(needs, default=0)  # the square of the lowest threshold
    size = log.episodes * shortfall
    tenth = f"A difference of 0.1 in probability takes about {ceil(100 * size):,} episodes."
    if shortfall > 1:
        yield (
            f"The log is too small for this test to tell any states apart: it could from about "
            f"{ceil(size):,} episodes, not {log.episodes:,}. {tenth}"
        )
    elif shortfall:
        yield (
            f"The test told no states apart. The log is too small for it to see a difference in probability "
            f"below {shortfall**0.5:.2g}." + (f" {tenth}" if shortfall > 0.01 else "")
        )
