"""Planning in worlds of regressions, against closed forms and exact dynamic programming."""

from copy import replace
from functools import cache

import numpy as np
import pytest
from handmade_numeric import line
from panels import TREATING, fading, frame, panel_of, read, world_of
from pytest import approx

import regorl
from regorl.memory.automaton import Automaton
from regorl.memory.events import ACTION, REWARD, after
from regorl.memory.numbers import FadingSum, Latest
from regorl.memory.numbers.signals import Is, Measure
from regorl.planning.backward import plan_backward
from regorl.planning.numeric import STEP, Condition, NumericPolicy, Rule
from regorl.planning.optimism import optimistic
from regorl.planning.pessimism import Pessimism
from regorl.planning.policy import Policy
from regorl.planning.ridge import PENALTIES, Ridge
from regorl.planning.rollouts import Rollouts
from regorl.planning.rule_lists import Decisions, rule_lists
from regorl.planning.simplest import Simplifier
from regorl.settings import Settings
from regorl.world.regression.fit import fit_world
from regorl.world.regression.law import Branch, Law, Regression
from regorl.world.regression.people import People, Trait
from regorl.world.regression.terms import Held
from regorl.world.regression.world import RegressionWorld
from regorl.world.structure import END

REST, TREAT = 0, 1
DECAY = 0.7
FATIGUE = line(Held(FadingSum(Is(ACTION, TREAT), DECAY)))
NEED = line(Held(Latest(Measure(after(0), -9.0, 9.0, 0.0))))


def test_ridge_takes_the_penalty_with_the_least_generalised_cross_validation_score():
    draw = np.random.default_rng(0)
    x = draw.normal(size=(8, 40)) * np.geomspace(0.01, 100, 8)[:, None] + 3
    standard = (x.T - x.mean(axis=1)) / x.std(axis=1)
    y = 5 + standard[:, 0] + draw.normal(size=40)
    hats = [
        standard @ np.linalg.solve(standard.T @ standard + 40 * p * np.eye(8), standard.T) for p in PENALTIES
    ]
    scores = [np.var(y - hat @ y) / (39 - 1.4 * hat.trace()) ** 2 for hat in hats]
    assert 0 < np.argmin(scores) < len(hats) - 1
    features = np.vstack([np.ones(40), x, np.full(40, 0.1)])
    assert Ridge(features, 0).fit(y[None])[0] @ features == approx(y.mean() + hats[np.argmin(scores)] @ y)


def planned(reward, horizon=8, discount=1.0):
    """The plan for a reward that follows from the action, the fading count of treatments and a need."""
    draw = np.random.default_rng(0)
    actions, need = draw.random((600, 10)) < draw.random((600, 1)), draw.normal(size=(600, 10))
    rewards = reward(actions, fading(actions, DECAY), need) + draw.normal(0, 0.01, need.shape)
    panel = panel_of(read(actions, rewards, need=need))
    world = world_of(panel, (TREATING,), (FATIGUE,), (TREATING, FATIGUE), (TREATING, NEED))
    rollouts = Rollouts(world, panel, Settings(horizon, discount=discount))
    return NumericPolicy(
        Automaton((), (), panel.steps.rewards), horizon, 2, world, plan_backward(rollouts)
    ), rollouts


def tiring(treats, fatigue, need):
    return treats * (1 - 0.5 * fatigue) - 0.1 * fatigue


@pytest.mark.parametrize("discount", [1.0, 0.5])
def test_the_plan_earns_what_dynamic_programming_does(discount):
    policy, _ = planned(tiring, 10, discount)

    def value(choices, fatigue=0.0, step=0):
        if step == policy.horizon:
            return 0
        return max(
            tiring(action, fatigue, 0) + discount * value(choices, DECAY * fatigue + action, step + 1)
            for action in choices(fatigue, step)
        )

    best = value(lambda *_: (REST, TREAT))
    assert value(lambda fatigue, step: [policy.choose((1.0, fatigue, 0.0), step)]) == approx(best, rel=0.02)
    assert (
        discount < 1
        or value(lambda fatigue, _: [tiring(1, fatigue, 0) > tiring(0, fatigue, 0)]) < 0.95 * best
    )


def costly(treats, fatigue, need):
    return treats * need - 0.3 * fatigue


@pytest.mark.parametrize(("horizon", "discount"), [(8, 1.0), (8, 0.6), (200, 1.0)])
def test_an_action_s_value_counts_its_later_harm(horizon, discount):
    policy, _ = planned(costly, horizon, discount)
    states = np.array([np.ones(5), np.ones(5), np.linspace(-1, 1, 5)])
    for step in (3, horizon - 2, horizon - 1):
        harm = 0.3 * discount * sum((DECAY * discount) ** later for later in range(horizon - 1 - step))
        values = policy.values(states, policy.world.rewards(states), step)
        assert values[TREAT] - values[REST] == approx(states[2] - harm, abs=0.05)


@cache
def simplified(reward):
    plan, rollouts = planned(reward)
    return Simplifier([plan], rollouts).simplified()


def test_the_simplest_policy_is_a_constant_where_one_is_best():
    found = simplified(lambda treats, fatigue, need: treats * (3 + 0.1 * need) - 0.1 * fatigue)
    assert [(rule.conditions, rule.action) for rule in found.policy.rules] == [((), TREAT)]


def test_the_simplest_policy_has_no_memory_where_that_changes_no_decision():
    found = simplified(lambda treats, fatigue, need: treats * (need - 0.5) - 0.01 * fatigue)
    assert found.policy == found.memoryless and len(found.policy.rules) == 2
    assert [found.policy.choose((1.0, 1.0, need), 3) for need in (0.3, 0.8)] == [REST, TREAT]


def fickle(treats, fatigue, need):
    return treats * (1 + need - fatigue)


def test_the_simplest_policy_keeps_memory_that_pays():
    found = simplified(fickle)
    assert [found.policy.choose((1.0, fatigue, 0.5), 4) for fatigue in (0.0, 2.0)] == [TREAT, REST]
    assert len({found.memoryless.choose((1.0, fatigue, 0.5), 4) for fatigue in (0.0, 2.0)}) == 1


@pytest.mark.parametrize("step", [0, 7, 20])
def test_one_state_gets_the_advice_of_a_batch(step):
    draw, found = np.random.default_rng(0), simplified(fickle)
    states = np.array([np.ones(100), draw.uniform(0, 4, 100), draw.normal(0, 2, 100)])
    allowed = draw.random((100, 2)) < 0.8
    allowed[:, TREAT] |= ~allowed[:, REST]
    for policy in (found.memoryless, found.policy, replace(found.policy, rules=(Rule((), "planned"),))):
        singly = [
            policy.choose(tuple(s), step, np.flatnonzero(a)) for s, a in zip(states.T, allowed, strict=True)
        ]
        assert policy.probabilities(list(states), step, allowed).argmax(axis=1).tolist() == singly
        assert allowed[range(100), singly].all()


@pytest.mark.parametrize("open_ended", [False, True])
def test_a_whole_log_gets_the_advice_of_its_steps_in_turn(open_ended):
    plan, rollouts = planned(fickle)
    late = Rule((Condition(STEP, True, 5), Condition(2, False, 0.0)), REST)
    policy, steps = replace(plan, rules=(late, *plan.rules), open_ended=open_ended), rollouts.panel.steps
    assert (policy.along(steps) == Policy.along(policy, steps)).all()


@pytest.mark.parametrize("idle", [1, 100])
def test_rules_find_a_corner(idle):
    x, y, *noise = np.random.default_rng(0).uniform(0, 10, (2 + idle, 4000))
    inside = (x > 6) & (y <= 3)
    decisions = Decisions(
        np.array([x * 0 + 1, x, y, *noise]),
        np.zeros(4000, int),
        -1.0 * np.array([inside, ~inside]),
        inside * 1,
    )
    (constant,), (corner, otherwise), *_ = rule_lists(decisions, range(1, 3 + idle), greedy=False)
    assert (constant.action, corner.action, otherwise.action) == (REST, TREAT, REST)
    assert [(c.slot, c.above) for c in corner.conditions] == [(1, True), (2, False)]
    assert [c.threshold for c in corner.conditions] == approx([6, 3], abs=0.2)


@pytest.mark.parametrize("slope", [1, -1])
def test_harms_are_extrapolated_beyond_the_log_and_gains_are_not(slope):
    draw = np.random.default_rng(0)
    actions = draw.random((1000, 3)) < 0.5
    panel = panel_of(read(actions, slope * fading(actions, DECAY) + draw.normal(0, 0.1, actions.shape)))
    world, states = world_of(panel, (FATIGUE,)), np.array([[1.0, 1.0], [1.0, 3.2]])
    actions = np.full(2, TREAT)
    expected = [1, 1 + DECAY] if slope > 0 else [-1, -3.2]
    assert world.reward(states, actions) - Pessimism(world, panel)(states, actions) == approx(
        expected, abs=0.06
    )


@pytest.mark.parametrize("actions", [3, 80])
def test_an_index_policy_prefers_the_action_that_it_knows_least(actions):
    draw = np.random.default_rng(0)
    table = frame(np.zeros((10, 40), int), draw.normal(size=(10, 40)))
    panel = panel_of(regorl.read_log(table.with_columns(action=np.arange(400) % actions), observation=""))
    personal = Regression(((),), people=People(effect=Trait(1.0)))
    laws = Law(REWARD, (Branch(-9.0, 9.0, amount=personal),)), Law(END, (Branch(0.0, 0.0),))
    world = fit_world(RegressionWorld(actions, laws), panel)
    rollouts = Rollouts(world, panel, Settings(4))
    index, state = optimistic(plan_backward(rollouts), rollouts), rollouts.openings[:, :1].copy()
    state[[4, *range(8, len(state), 2)]] /= 2  # the variances of all effects but the second action's
    assert index(state, world.rewards(state), 1).argmax() == 1


def test_a_rare_action_is_penalised_by_the_root_of_its_rarity():
    actions = np.arange(1700)[:, None] < 100
    panel = panel_of(read(actions, np.random.default_rng(0).normal(size=actions.shape)))
    world, states = world_of(panel, (TREATING,)), np.ones((1, 2))
    penalty = Pessimism(world, panel)(states, np.arange(2))
    assert penalty[TREAT] / penalty[REST] == approx(4, rel=0.01)
