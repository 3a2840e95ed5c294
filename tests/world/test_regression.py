"""Regressions, their filter and their laws, against closed forms and dense algebra."""

from copy import replace

import numpy as np
import pytest
from handmade_numeric import ROLES, VARIABLES, line, numeric_model, table_of
from hypothesis import given, settings
from hypothesis import strategies as st
from panels import TREATING, frame, panel_of, read
from pytest import approx
from scipy.special import expit, logit

import regorl
from regorl.learners.auto.regression.classes import divide
from regorl.learners.auto.regression.trial import ScoreTests
from regorl.memory.events import ACTION, REWARD, Event
from regorl.memory.numbers import Elapsed, FadingMean
from regorl.memory.numbers.signals import Is, Measure
from regorl.world.regression.estimate import estimate
from regorl.world.regression.filtering import innovations, track
from regorl.world.regression.fit import fit_law
from regorl.world.regression.law import Branch, Law, Regression
from regorl.world.regression.layout import Layout
from regorl.world.regression.panel import Rows
from regorl.world.regression.people import People, Trait
from regorl.world.regression.predictor import Predictor
from regorl.world.regression.terms import Chosen, Factor, Own
from regorl.world.regression.world import RegressionWorld, stacked
from regorl.world.structure import END

quick = settings(max_examples=25, deadline=None, derandomize=True)
seeds = st.integers(0, 2**32)
traits = st.builds(Trait, st.sampled_from([0.3, 2.0]), st.sampled_from([0.7, 1.0]))
one_trait = st.builds(People, level=traits) | st.builds(People, effect=traits)
UNKEPT = np.empty((0, 0))
any_people = one_trait | st.builds(People, traits, traits)


def rows_of(actions, rewards, events=False):
    panel = panel_of(read(actions, rewards))
    return Rows(panel, np.ones(panel.size, bool), panel.rewards, events=events)


def fit(rows, *terms, people=None):
    design = np.array([np.ones(len(rows)), *(np.ravel(term) for term in terms)])
    return estimate(rows, design, people or People(), np.zeros(len(design)))


def covariance_of(people, actions, opens):
    """Of all outcomes, in units of the noise's variance."""
    episodes, rows = opens.cumsum(), np.arange(len(actions))
    gaps = np.abs(rows - rows[:, None])
    level, effect = (trait.variance * trait.persistence**gaps for trait in (people.level, people.effect))
    shared = level + effect * (actions == actions[:, None])
    return np.eye(len(rows)) + shared * (episodes == episodes[:, None])


def random_steps(seed, size=12):
    draw = np.random.default_rng(seed)
    opens = np.append(True, draw.random(size - 1) < 0.2)
    return *draw.normal(size=(2, size)), draw.integers(3, size=size), opens


@quick
@given(one_trait, seeds)
def test_the_filter_of_one_trait_is_the_gaussian_conditional(people, seed):
    fixed, outcomes, actions, opens = random_steps(seed)
    predicted, spread, _ = track(fixed, outcomes, actions, opens, people.table, False, UNKEPT)
    joint = covariance_of(people, actions, opens)
    for row in range(len(fixed)):
        weights = np.linalg.solve(joint[:row, :row], joint[row, :row])
        assert predicted[row] == approx(fixed[row] + weights @ (outcomes - fixed)[:row])
        assert 1 + spread[row] == approx(joint[row, row] - weights @ joint[row, :row])


@quick
@given(any_people, st.booleans(), seeds)
def test_the_filter_is_a_kalman_filter_that_keeps_only_the_diagonal(people, events, seed):
    fixed, outcomes, actions, opens = random_steps(seed)
    outcomes = 1.0 * (outcomes > 0) if events else outcomes
    predicted, spread, _ = track(fixed, outcomes, actions, opens, people.table, events, UNKEPT)
    prior, kept = people.table[[0, 1, 1, 1]].T
    for row, action in enumerate(actions):
        if opens[row]:
            mean, covariance, held = np.zeros(4), np.diag(prior), people.start(3)
        seen = np.append(1, np.eye(3)[action])
        assert predicted[row] == approx(fixed[row] + seen @ mean)
        assert spread[row] == approx(seen @ covariance @ seen) == people.spread(held, action)
        expected = expit(predicted[row]) if events else predicted[row]
        slope, error = expected * (1 - expected) if events else 1.0, outcomes[row] - expected
        gain = covariance @ seen / (seen @ covariance @ seen + 1 / slope)
        mean = kept * (mean + gain * error / slope)
        variances = (covariance - np.outer(gain, seen @ covariance)).diagonal()
        covariance = np.diag(kept**2 * variances + (1 - kept**2) * prior)
        held = people.advance(held, action, error, slope, 1.0)
        assert held[::2] == approx(mean[: len(held) // 2])


@quick
@given(any_people, seeds)
def test_a_term_s_innovations_are_its_errors_under_the_filter(people, seed):
    (*design, actions, opens), table = random_steps(seed), people.table
    tracks = [track(np.zeros(len(term)), term, actions, opens, table, False, UNKEPT) for term in design]
    left = innovations(np.array(design), tracks[0][2], actions, opens, table)
    assert left == approx(np.array(design) - [predicted for predicted, *_ in tracks])


@pytest.mark.parametrize("people", [People(), People(Trait(2.0)), People(effect=Trait(0.5, 0.8))])
def test_amounts_are_fitted_by_generalised_least_squares(people):
    draw = np.random.default_rng(0)
    actions, (x, noise) = draw.integers(2, size=(20, 6)), draw.normal(size=(2, 20, 6))
    rows = rows_of(actions, 1 + 0.5 * x - actions + noise)
    found = fit(rows, x, actions, people=people)
    design, precision = found.design, np.linalg.inv(covariance_of(people, rows.actions, rows.opens))
    unscaled = np.linalg.inv(design @ precision @ design.T)
    errors = rows.outcomes - (coefficients := unscaled @ design @ precision @ rows.outcomes) @ design
    assert found.coefficients == approx(coefficients)
    assert found.covariance == approx(unscaled * (errors @ precision @ errors) / len(rows), rel=1e-3)


def test_events_give_the_log_odds_ratio_and_woolf_s_variance():
    cells = np.array([700, 300, 400, 600])
    actions, events = (np.repeat(each, cells)[:, None] for each in ([0, 0, 1, 1], [0, 1, 0, 1]))
    found = fit(rows_of(actions, events, events=True), actions)
    assert found.coefficients == approx([logit(0.3), logit(0.6) - logit(0.3)], abs=0.02)
    assert found.covariance[1, 1] == approx((1 / cells).sum(), rel=0.01)


def test_an_event_that_a_term_settles_has_a_finite_fit():
    actions = np.arange(200)[:, None] % 2
    found = fit(rows_of(actions, actions, events=True), actions)
    assert expit(found.predicted) == approx(actions.ravel(), abs=0.01)
    assert np.abs(found.coefficients).max() < 30


def test_copies_of_a_step_count_once():
    draw = np.random.default_rng(0)
    x, noise = draw.normal(size=(2, 200, 1)).repeat(9, axis=2)
    found = fit(rows_of(draw.integers(2, size=x.shape), x + noise), x)
    centred, residuals = x[:, 0] - x.mean(), (x + noise)[:, 0] - found.predicted[::9]
    assert found.errors[1] == approx(np.linalg.norm(centred * residuals) / (centred @ centred))  # White's
    assert found.design_effect(1) == approx(9, rel=0.3)


factors = st.builds(
    Factor,
    st.lists(
        st.tuples(st.sampled_from([*VARIABLES.values(), TREATING.inputs[0][0]]), st.sampled_from([-1, 0.7])),
        min_size=1,
        max_size=2,
    ).map(tuple),
    st.sampled_from([-0.4321, 0.1234]),
    st.sampled_from(["line", "hinge", "step"]),
)


@pytest.fixture(scope="module")
def panel():
    return panel_of(regorl.read_log(table_of(episodes=5), **ROLES))


@settings(quick, max_examples=60)
@given(st.lists(st.lists(factors, max_size=3).map(tuple), min_size=1, max_size=4), seeds)
def test_the_predictor_equals_the_terms_one_by_one(panel, terms, seed):
    regression = Regression(tuple(terms), tuple(np.random.default_rng(seed).normal(size=len(terms))))
    layout = Layout([regression], 2)
    states = stacked([1.0, *(held for memory in layout.places for held in memory.unroll(panel))], panel.size)
    predictor, expected = Predictor([regression], layout), regression.coefficients @ panel.design(terms)
    assert predictor.taken(states, panel.actions)[0] == approx(expected)
    assert predictor(states)[0, panel.actions, range(panel.size)] == approx(expected)
    assert predictor.one(states[:, -1])[panel.actions[-1]] == approx([expected[-1]])


def test_a_world_follows_a_log_as_its_fit_did(panel):
    world = numeric_model(*VARIABLES).world
    (regression,), rows = (
        world.laws[0].regressions,
        Rows(panel, panel.times >= 0, panel.rewards, events=False),
    )
    fixed, traits = (
        regression.coefficients @ panel.design(regression.terms),
        regression.people.table,
    )
    states, later = world.trace(panel), np.flatnonzero(panel.times)
    predicted, *_ = track(fixed, rows.outcomes, rows.actions, rows.opens, traits, False, UNKEPT)
    assert world.reward(states, panel.actions) == approx(predicted)
    assert world.start(panel.steps.openings, 5) == approx(states[:, panel.times == 0])
    assert world.advance(states[:, later - 1], panel.steps.at(later - 1)) == approx(states[:, later])


def test_a_world_of_many_actions_follows_a_log_one_episode_or_all_at_once():
    draw, each = np.random.default_rng(0), [Is(ACTION, action) for action in range(9)]
    rewards = np.select(
        [draw.random((6, 30)) < share for share in (0.2, 0.5)], [np.nan, 0], draw.normal(size=(6, 30))
    )
    table = frame(np.zeros((6, 30), int), rewards).with_columns(action=draw.choice([*"abcdefghi"], 180))
    panel = panel_of(regorl.read_log(table, observation="", blank_rewards="unmeasured"))
    paid = Own(tuple(FadingMean(Measure(REWARD, -1, 1, 0), 0.8, taken, 0.1) for taken in each))
    terms = (), (line(paid),), (line(Own(tuple(map(Elapsed, each)))), line(Chosen(tuple(range(9)))))
    chance = Regression(terms, (0.1, 0.5, -0.02), people=People(effect=Trait(0.5, 0.9)))
    amount = Regression(terms, (0.2, -0.4, 0.01), people=People(Trait(0.3, 0.8), Trait(1.0)))
    reward = Law(REWARD, (Branch(0.0, 0.0, chance, noise=(0.0,)), Branch(-1.0, 1.0, amount=amount)))
    world = RegressionWorld(9, (reward, Law(END, (Branch(0.0, 0.0),))))
    states, later, single = (
        world.trace(panel),
        np.flatnonzero(panel.times),
        Predictor([chance, amount], world.layout),
    )
    assert len(world.layout.batches) == 2
    assert world.advance(states[:, later - 1], panel.steps.at(later - 1)) == approx(states[:, later])
    for row in later:
        state, action = tuple(states[:, row - 1].tolist()), int(panel.actions[row - 1])
        event = Event({ACTION: action}, {REWARD: float(panel.rewards[row - 1])})
        assert world.following(state, event, single.one(state)[action]) == approx(states[:, row])


def test_a_score_test_of_amounts_gives_the_fall_in_the_sum_of_squares():
    x, y, noise = np.random.default_rng(0).normal(size=(3, 300, 1))
    rows = rows_of(np.zeros((300, 1), int), x + 0.3 * y + noise)
    found, candidates = fit(rows, x), np.array([y + 5 * x, y**2, 2 * x - 1])[..., 0]
    left = [
        np.square(rows.outcomes - design @ np.linalg.lstsq(design, rows.outcomes)[0]).sum()
        for design in (found.design.T, *(np.vstack([found.design, each]).T for each in candidates))
    ]
    expected = (left[0] - np.array(left[1:])) * found.scale[0] ** 2 / 2
    assert ScoreTests(found, candidates).gains == approx(expected, abs=1e-3)


PLAIN = Regression(((),))
MIXED = Law(
    REWARD,
    (
        Branch(0.0, 0.0, PLAIN, noise=(0.0,)),
        Branch(1.0, 99.0, PLAIN, PLAIN, tuple(np.linspace(-2, 2, 50)), ((10.0, 0.5), (20.0, 1.5))),
        Branch(500.0, 500.0, noise=(500.0,)),
    ),
)


def mixed_draws(seed, n):
    draw = np.random.default_rng(seed)
    predicted = np.array([draw.normal(), draw.normal(), draw.uniform(10, 20)])[:, None].repeat(n, axis=1)
    given = predicted, [0.0, 0.0, draw.random()]
    return given, MIXED.draw(*given, draw.random((3, n))), draw.random((3, n))


@quick
@given(seeds)
def test_luck_of_inverts_draw(seed):
    given, values, fresh = mixed_draws(seed, 200)
    assert MIXED.draw(*given, MIXED.luck_of(values, *given, fresh)) == approx(values, abs=0.01)


def test_the_luck_of_a_law_s_own_draws_is_uniform():
    given, values, fresh = mixed_draws(0, 40_000)
    shares = np.linspace(0.1, 0.9, 9)
    for luck in MIXED.luck_of(values, *given, fresh):
        assert np.quantile(luck, shares) == approx(shares, abs=0.01)


def test_draws_have_the_law_s_mean_and_distribution():
    given, values, _ = mixed_draws(0, 40_000)
    assert values.mean() == approx(MIXED.mean(given[0])[0], abs=4 * values.std() / 200)
    for cut in (0.5, given[0][2, 0] - 0.5, given[0][2, 0] + 1, 400, 600):
        assert (values < cut).mean() == approx(MIXED.below(np.array(cut), *given)[0], abs=0.01)


def test_a_fitted_law_keeps_each_action_s_mean_across_zeros_and_huge_values():
    draw = np.random.default_rng(0)
    actions = draw.integers(2, size=(4000, 1))
    rewards = draw.normal(10 + 3 * actions) * (draw.random(actions.shape) < 0.3 + 0.4 * actions)
    rewards[:20] = 1000
    law = divide(panel := panel_of(read(actions, rewards)), REWARD)
    by_action = Regression(((), (TREATING,)))
    branches = (
        replace(b, chance=b.chance and by_action, amount=b.amount and by_action) for b in law.branches
    )
    law = fit_law(replace(law, branches=tuple(branches)), panel, law)
    assert len(law.branches) == 3
    for action in (0, 1):
        predicted = [float(np.dot(r.coefficients, [1, action])) for r in law.regressions]
        assert law.mean(predicted) == approx(rewards[actions == action].mean(), rel=0.03)
