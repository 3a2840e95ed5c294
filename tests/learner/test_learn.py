"""The default learner, end to end. The benchmarks measure the same over many seeds."""

from itertools import product

import msgspec
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from logs import log_of

import regorl
from regorl import domains
from regorl.memory.events import REWARD
from regorl.memory.kinds.rules import Effect, Rule, Rules


def fit(domain, episodes, seed=0, **keywords):
    return regorl.learn(domain.simulate(episodes, seed), horizon=domain.horizon, **keywords)


@pytest.mark.parametrize(
    ("name", "parameters", "episodes"),
    [
        *((name, {}, 100) for name in ("malfunction-bandit", "cheat-bandit", "t-maze", "noisy-t-maze")),
        *((name, {}, 200) for name in ("corridor", "cheese", "slippery-grid", "random")),
        *((name, {}, 1600) for name in ("cookie", "mini-hall", "parity")),
        ("t-maze", {"reward_noise": 0.3}, 400),
        ("rotating-bandit", {"reward_noise": 0.3}, 400),
        ("rotating-bandit", {"noise_columns": 3}, 50),
        ("shifting-bandit", {}, 100),
        ("long-bandit", {}, 30),
        ("recall", {"back": 6}, 400),
        ("habit-bandit", {}, 400),
        ("many-observations", {"items": 500, "horizon": 3}, 8000),
        ("random", {"states": 30}, 4000),
        ("tiger", {}, 3000),
    ],
)
def test_the_policy_is_nearly_optimal(name, parameters, episodes):
    domain = domains.get(name, **parameters)
    # One log in ten or twenty misleads, and which it is can depend on the processor's rounding.
    assert any(domain.score(fit(domain, episodes, seed)) >= 0.9 for seed in (0, 1))


def test_rewards_at_one_junction_do_not_pass_for_people_who_differ():
    domain = domains.get("t-maze", reward_noise=0.3)
    assert domain.score(fit(domain, 400, 1)) > 0.9


def test_it_finds_the_rule_itself_and_ignores_noise_columns():
    automaton = fit(domains.get("rotating-bandit", noise_columns=3), 200).automaton
    assert automaton.components == (Rules((Rule(((REWARD, 1),), Effect("cycle", y=3)),)),)
    assert set(automaton.watched) <= {0}


def test_the_one_state_that_matters_is_marked(tmp_path):
    domain = domains.get("malfunction-bandit")
    fit(domain, 100, 0).save(tmp_path / "model.json")
    model = regorl.load(tmp_path / "model.json")
    (memory,) = model.automaton.components
    assert (memory.size, memory.marked) == (4, 3)
    assert memory.value(np.arange(4)).tolist() == [0, 0, 0, 1]
    assert "only on whether it is 3" in " ".join(str(model).split())
    assert domain.score(model) == pytest.approx(1)
    assert regorl.learn(domain.simulate(10, 1), memory=model).automaton.components[0] == memory


def test_it_seldom_invents_memory():
    cases = product(["slippery-grid", "random-mdp", "pure-noise"], [25, 100, 400, 5000])
    assert sum(bool(fit(domains.get(name), episodes).automaton.components) for name, episodes in cases) <= 1


def test_a_time_limit_logged_as_termination_is_not_memory():
    frame = regorl.learn(domains.get("random-mdp").simulate(200), effort=0.1).transform(
        domains.get("random-mdp").simulate(200)
    )
    frame = frame.with_columns(terminated=frame["truncated"], truncated=False)
    assert regorl.learn(frame).automaton.components == ()


def test_a_rare_dependence_in_a_large_log_is_found():
    model = fit(domains.get("rare-cue"), 100_000)
    assert domains.get("rare-cue", rate=1).score(model) >= 0.9


def test_a_faint_dependence_that_only_the_whole_log_proves_is_found():
    draws = np.random.default_rng(0)
    actions = draws.integers(2, size=(150_000, 10))
    wins = draws.random(actions.shape) < 0.495 + 0.012 * np.roll(actions, 1, axis=1)
    frame = pl.DataFrame(
        {"episode": np.arange(actions.size) // 10, "action": actions.ravel(), "reward": 1.0 * wins.ravel()}
    )
    assert regorl.learn(frame.head(30_000)).automaton.components == ()
    assert regorl.learn(frame).automaton.components


def test_a_seed_gives_one_model():
    log = domains.get("random").simulate(60)
    assert msgspec.json.encode(regorl.learn(log, seed=3)) == msgspec.json.encode(regorl.learn(log, seed=3))


@pytest.mark.parametrize("cap", [1, 2, 4, 9])
def test_max_states_caps_the_model(cap):
    domain = domains.get("rotating-bandit")
    model = fit(domain, 100, max_states=cap)
    assert len(model.policy.advice) <= cap
    assert (domain.score(model) > 0.9) == (cap >= 4)


@pytest.mark.parametrize(
    "keywords",
    [
        {"method": "best"},
        {"horizon": 0},
        {"horizon": 10**9},
        {"seed": -1},
        {"delta": 1},
        {"discount": 1.5},
        {"effort": np.nan},
        {"max_states": 2.5},
    ],
)
def test_a_bad_setting_is_named(keywords):
    with pytest.raises(regorl.RegorlError, match=next(iter(keywords))):
        regorl.learn(log_of([[("x", "a", 1)]]), **keywords)


steps = st.tuples(st.sampled_from("xyz"), st.sampled_from("abc"), st.sampled_from([0, 1, -2.5]))


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    st.lists(st.lists(steps, min_size=1, max_size=6), min_size=1, max_size=12), st.none() | st.integers(1, 8)
)
def test_any_small_log_gives_a_model_that_keeps_to_logged_actions(tmp_path_factory, episodes, horizon):
    path = tmp_path_factory.mktemp("model") / "model.json"
    regorl.learn(log_of(episodes, endings="terminated"), horizon=horizon, effort=0.02).save(path)
    model, shown = regorl.load(path), {step[:2] for episode in episodes for step in episode}
    for episode in episodes:
        state = model.start(episode[0][0])
        for time, (seen, action, reward) in enumerate(episode):
            assert (seen, model.act(state, time)) in shown
            state = model.advance(state, action, reward, episode[(time + 1) % len(episode)][0])
    found = model.assessment
    assert found.lower <= found.value <= found.upper
    assert found.logged == pytest.approx(
        np.mean([sum(s[2] for s in episode[:horizon]) for episode in episodes])
    )
    assert model.evaluate(log_of(episodes, endings="terminated")).value == found.value


def test_grouping_observations_is_not_memory():
    draws = np.random.default_rng(0).integers(40, size=(4000, 2)).tolist()
    log = log_of([[(seen, action % 2, float((seen + action) % 2))] for seen, action in draws])
    assert regorl.learn(log).automaton.components == ()


def test_too_many_choices_are_refused():
    log = log_of([[(f"item {number}", number % 900, 0.0)] for number in range(2000)])
    with pytest.raises(regorl.RegorlError, match="2,000 states with 900 actions"):
        regorl.learn(log, effort=0.02)


@pytest.mark.parametrize(
    ("method", "setting"),
    [
        ("auto", {"epsilon": 0.1}),
        ("auto", {"max_concentrability": 2}),
        ("auto", {"test": max}),
        ("adact-h", {"epsilon": 0.1}),
        ("adact-h", {"max_concentrability": 2}),
        ("adact-h-a", {"effort": 1.0}),
        ("language", {"effort": 2}),
    ],
)
def test_a_setting_that_the_method_would_ignore_is_an_error(method, setting):
    with pytest.raises(regorl.RegorlError, match=f"{method} ignores {next(iter(setting))}"):
        regorl.learn(log_of([[("x", "a", 1)]] * 4), method=method, **setting)


def test_a_solver_is_told_epsilon():
    told = []

    def solver(data):
        told.append(data.settings.epsilon)
        return np.zeros((1, data.state_count), int)

    regorl.learn(log_of([[("x", "a", 1)]]), solver=solver, epsilon=0.25)
    assert told == [0.25]


def coin_flips(**columns):
    """300 episodes of 10 steps, in which action 1 pays 1."""
    actions = np.random.default_rng(0).integers(2, size=3000)
    return pl.DataFrame({"episode": np.arange(3000) // 10, "action": actions, "reward": actions} | columns)


def test_a_longer_horizon_does_not_change_what_the_log_says():
    usual, longer = (regorl.learn(coin_flips(), horizon=horizon) for horizon in (10, 11))
    assert longer.world == usual.world
    assert longer.automaton.components == ()
    assert (usual.assessment.value, longer.assessment.value) == pytest.approx((10, 11))


def test_nothing_is_earned_past_the_step_at_which_the_process_always_terminates():
    model = regorl.learn(coin_flips(terminated=np.arange(3000) % 10 == 9), horizon=15)
    assert (model.automaton.components, model.horizon) == ((), 10)
    assert model.assessment.value == pytest.approx(10)


def test_unmeasured_rewards_are_neither_zero_nor_lost_steps(tmp_path):
    """The better action's reward is mostly unmeasured, so reading a blank as 0 would reverse the advice."""
    draws = np.random.default_rng(0)
    actions = draws.integers(2, size=6000)
    rewards = 1.0 * (draws.random(6000) < 0.4 + 0.3 * actions)
    rewards[draws.random(6000) < 0.7 * actions] = np.nan
    frame = pl.DataFrame({"episode": np.arange(6000) // 3, "action": actions, "reward": rewards}).fill_nan(
        None
    )
    regorl.learn(regorl.read_log(frame, blank_rewards="unmeasured")).save(tmp_path / "model.json")
    model = regorl.load(tmp_path / "model.json")
    agent, found = model.agent(), model.assessment
    assert (agent.start(), agent.step(None), model.training.steps) == (1, 1, 6000)
    assert found.value == pytest.approx(3 * np.nanmean(rewards[actions == 1]), abs=0.1)
    assert found.lower < 3 * 0.7 < found.upper
    assert found.logged_lower < 3 * 0.55 < found.logged_upper
    assert model.evaluate(frame).value == found.value
    with pytest.raises(regorl.RegorlError, match="unmeasured"):
        regorl.learn(model.read(frame), method="adact-h")


def test_memory_that_only_predicts_the_deal_does_not_hide_a_gain():
    """Naming the card of three steps ago pays. The deck runs out of each card, which changes no decision."""
    random, episodes = np.random.default_rng(0), []
    for _ in range(400):
        cards, named = random.permutation(np.arange(32) % 4).tolist(), random.integers(4, size=32).tolist()
        paid = [int(step > 2 and named[step] == cards[step - 3]) for step in range(32)]
        episodes.append(list(zip(cards, named, paid, strict=True)))
    model = regorl.learn(log_of(episodes))
    assert [part.back for part in model.automaton.components] == [3]
    assert model.assessment.improves
