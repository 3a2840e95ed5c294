"""Exact values, against the published table, closed forms and plain recursion over histories."""

from collections import defaultdict
from dataclasses import replace
from functools import cache
from math import isnan
from random import Random
from statistics import NormalDist

import handmade
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regorl import RegorlError, domains
from regorl.domains import Domain, Outcome, OutOfReach, beliefs, build, vectors
from regorl.domains.process import END
from regorl.log.labels import Column, Vocabulary

TABLE = {  # horizon, logged, optimum
    "rotating-bandit": (10, 3.75, 9.0),
    "malfunction-bandit": (10, 4.578125, 6.8),
    "cheat-bandit": (10, 4.551563, 7.6),
    "corridor": (10, 5.0, 8.420428),
    "t-maze": (16, 1.495055, 4.0),
    "noisy-t-maze": (31, 1.499812, 4.0),
    "cookie": (12, 0.039862, 1.25),
    "cheese": (10, 0.137933, 1.0),
    "mini-hall": (15, 0.226493, 1.0),
    "parity": (6, 1.59375, 2.0625),
    "slippery-grid": (12, 0.072399, 0.984552),
}
examples = settings(max_examples=20, deadline=None, derandomize=True)


def random_domain(seed, horizon=4):
    """A hidden process of 3 states with informative rewards and some termination."""
    draw = Random(seed)

    def law(targets, rewards):
        weights = [draw.random() + 0.1 for _ in range(3)]
        views = "calm", "flare"
        return [
            Outcome(w / sum(weights), draw.choice(views), draw.choice(targets), draw.choice(rewards))
            for w in weights
        ]

    actions = handmade.PLAIN.action.labels
    laws = {
        (state, action): law([0, 1, 2] * 3 + [None], [-1, 0, 1]) for state in range(3) for action in actions
    }
    return Domain(build(actions, law([0, 1, 2], [0]), lambda *pair: laws[pair]), horizon)


def openings(process):
    return zip(process.start.probabilities, process.start.observations, process.start.states, strict=True)


def best_by_histories(domain):
    process = domain.process

    def best(weights, left):
        return max(after(weights, action, left) for action in range(len(process.actions))) if left else 0

    def after(weights, action, left):
        total, branches = 0, defaultdict(list)
        for state, weight in weights:
            for chance, reward, seen, following in process.outcomes(state, action):
                total += weight * chance * reward
                if following != END:
                    branches[reward, seen].append((following, weight * chance))
        return total + sum(best(branch, left - 1) for branch in branches.values())

    views = {seen for _, seen, _ in openings(process)}
    return sum(best([(s, p) for p, o, s in openings(process) if o == seen], domain.horizon) for seen in views)


def value_by_histories(domain, model):
    process = domain.process

    def value(latent, state, step):
        if latent == END or step == domain.horizon:
            return 0
        action = model.act(state, step)
        return sum(
            p
            * (
                paid
                + value(following, model.advance(state, action, paid, *process.observations[seen]), step + 1)
            )
            for p, paid, seen, following in process.outcomes(latent, process.actions.index(action))
        )

    return sum(p * value(s, model.start(*process.observations[seen]), 0) for p, seen, s in openings(process))


class Follower:
    """In the rotating bandit, moves on to the next arm after a reward of `threshold` or more."""

    def __init__(self, threshold=0.5):
        self.cuts = (threshold,)

    def start(self, observation):
        return 0

    def act(self, state, step):
        return state

    def advance(self, state, action, reward, observation):
        return (state + (reward >= self.cuts[0])) % 4


@pytest.mark.parametrize("name", TABLE)
def test_the_table(name):
    domain = domains.get(name)
    assert (domain.horizon, domain.logged, domain.optimum) == pytest.approx(TABLE[name], abs=1e-6)


def test_the_twelve_have_one_observation_column():
    assert {*domains.NAMES} == {*TABLE, "random"}
    assert all(len(domains.get(name).process.observations[0]) == 1 for name in domains.NAMES)


@pytest.mark.parametrize(
    ("name", "parameters", "logged", "optimum"),
    [
        ("rotating-bandit", {"arms": "2", "good": "0.95", "bad": 0.05, "horizon": np.int64(3)}, 1.5, 2.85),
        ("parity", {"code": "11", "xi": 0.2, "eta": 0.4, "concentrability": 8, "horizon": 7}, 2.5625, 3.25),
        ("long-bandit", {}, 112.5, 270),
        ("shifting-bandit", {}, 4.8, 9.6),
        ("recall", {"back": 5}, 3.5, 7),
        ("many-observations", {}, 4, 8),
        ("rare-cue", {}, 5, 9),
        ("combination-lock", {"horizon": 30}, 0.9**30, 1),
        ("tiger", {"horizon": 3}, -91, 2.72),
    ],
)
def test_closed_forms(name, parameters, logged, optimum):
    domain = domains.get(name, **parameters)
    assert (domain.logged, domain.optimum) == pytest.approx((logged, optimum))


@examples
@given(st.integers(0, 10**6))
def test_both_optimisers_agree_with_recursion(seed):
    domain = random_domain(seed, horizon=3)
    expected = pytest.approx(best_by_histories(domain), abs=1e-7)
    assert beliefs.optimum(domain.process, domain.horizon) == expected
    assert vectors.optimum(domain.process, domain.horizon) == expected
    assert domain.true_states.optimum == expected


@examples
@given(st.integers(0, 10**6), st.sampled_from(sorted(handmade.KINDS)))
def test_a_models_value_agrees_with_recursion(seed, kind):
    domain, model = random_domain(seed), handmade.model_of(handmade.KINDS[kind])
    assert domain.value(model) == pytest.approx(value_by_histories(domain, model))


def test_score_runs_from_the_log_to_the_optimum():
    assert domains.get("rotating-bandit").score(Follower()) == pytest.approx(1)
    assert domains.get("pure-noise").value(Follower(2)) == pytest.approx(5)
    assert isnan(domains.get("pure-noise").score(Follower(2)))
    assert domains.evaluate(Follower(2), "pure-noise").score is None


def test_reward_noise_is_integrated_over_the_cuts():
    misses, invents = NormalDist(1, 0.3).cdf(0.4), 1 - NormalDist(0, 0.3).cdf(0.4)
    in_step = 0.9 * (1 - misses) + 0.1 * (1 - invents)
    domain = domains.get("rotating-bandit", reward_noise=0.3, horizon=2)
    assert domain.value(Follower(0.4)) == pytest.approx(0.9 + 0.9 * in_step + 0.2 * (1 - in_step))
    assert domain.optimum == pytest.approx(1.8)


def test_no_optimum_where_noise_hides_what_rewards_tell():
    process = build(
        range(4),
        [Outcome(0.5, "x", 0), Outcome(0.5, "x", 1)],
        lambda good, arm: [Outcome(1, "x", good, arm == good)],
    )
    assert Domain(process, 3).optimum == pytest.approx(2.5)
    with pytest.raises(OutOfReach, match="noisy rewards"):
        _ = Domain(process, 3, reward_noise=0.3).optimum
    found = domains.evaluate(Follower(), Domain(process, 3), reward_noise=0.3)
    assert (found.optimum, found.score, found.logged) == (None, None, 0.75)


def test_an_optimum_out_of_reach_is_refused(monkeypatch):
    monkeypatch.setattr(beliefs, "MAX_WORK", 20)
    assert domains.get("tiger", horizon=3).optimum == pytest.approx(2.72)
    with pytest.raises(OutOfReach, match="shorter horizon"):
        _ = domains.get("cheese", depth=9).optimum


def test_noise_columns_count_as_if_they_were_in_the_process():
    domain = random_domain(3)
    process = domain.process

    def widened(outcomes):
        return [
            Outcome(p / 3, (*process.observations[seen], noise), None if state == END else state, paid)
            for p, paid, seen, state in outcomes
            for noise in "xyz"
        ]

    start = widened((p, 0, seen, int(state)) for p, seen, state in openings(process))
    wide = build(process.actions, start, lambda s, a: widened(process.outcomes(s, process.actions.index(a))))
    columns = (*handmade.PLAIN.observation, Column("noise_1", tuple("xyz")))
    model = handmade.model_of(handmade.KINDS["rules"], vocabulary=Vocabulary(handmade.PLAIN.action, columns))
    assert replace(domain, noise_columns=1).value(model) == pytest.approx(Domain(wide, 4).value(model))


@pytest.mark.parametrize(
    ("name", "count"),
    [("rotating-bandit", 4), ("habit-bandit", 4), ("t-maze", 22), ("pure-noise", 1), ("recall", 30)],
)
def test_true_states_are_minimal(name, count):
    told = domains.get(name).true_states
    assert (
        len(
            {
                *told.process.steps.observations[told.process.steps.states != END],
                *told.process.start.observations,
            }
        )
        == count
    )


@pytest.mark.parametrize("name", domains.ALL_NAMES)
def test_true_states_need_no_memory(name):
    domain = domains.get(name, horizon=12)
    told = domain.true_states.process
    behind = {}  # one belief for each observation
    for part in (told.start, told.steps):
        behind |= dict(zip(part.observations.tolist(), part.states.tolist(), strict=True))

    @cache
    def best(seen, left):
        if not left or behind[seen] == END:
            return 0
        laws = (told.outcomes(behind[seen], action) for action in range(len(told.actions)))
        return max(sum(p * (paid + best(shown, left - 1)) for p, paid, shown, _ in law) for law in laws)

    assert sum(p * best(seen, 12) for p, seen, _ in openings(told)) == pytest.approx(domain.optimum)
    assert domain.true_states.logged == pytest.approx(domain.logged)


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("t_maze", {}, "no domain .* t-maze"),
        ("t-maze", {"arms": 3}, "no parameter 'arms'; it has length"),
        ("rotating-bandit", {"good": 1.5}, "good=1.5"),
        ("rotating-bandit", {"arms": "many"}, "arms='many'"),
        ("cheese", {"horizon": 0}, "horizon=0"),
        ("cheese", {"reward_noise": "nan"}, "reward_noise"),
        ("random", {"states": 20000, "observations": 20000}, "too large"),
    ],
)
def test_bad_parameters(name, parameters, message):
    with pytest.raises(RegorlError, match=message):
        domains.get(name, **parameters)


@pytest.mark.parametrize(
    "opening", [Outcome(0.9, "x", 0), Outcome(1, "x", None), Outcome(1, "x", 0, reward=1)]
)
def test_a_faulty_definition_is_refused(opening):
    with pytest.raises(RegorlError, match=r"add up to 1|before its first action"):
        build(range(2), [opening], lambda state, action: [Outcome(1, "x", 0)])


def test_a_model_for_another_domain_is_refused():
    with pytest.raises(RegorlError, match="not an action of t-maze"):
        domains.get("t-maze").value(Follower())
