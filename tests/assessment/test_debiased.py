"""The gain in a world of regressions, against closed forms and known gains."""

import numpy as np
import pytest
from handmade_numeric import line
from panels import TREATING, fading, frame, panel_of, read, world_of
from pytest import approx
from scipy.special import expit

import regorl
from regorl.assessment.cross_fit import Candidate, cross_fit, judge
from regorl.assessment.propensity import Propensity
from regorl.learners.auto.regression.generous import generous_terms
from regorl.memory.automaton import Automaton
from regorl.memory.events import ACTION, after
from regorl.memory.numbers import FadingSum, Latest
from regorl.memory.numbers.signals import Is, Measure
from regorl.planning.policy import Policy
from regorl.settings import Settings
from regorl.world.regression.terms import Held

REST, TREAT = 0, 1
FATIGUE = line(Held(FadingSum(Is(ACTION, TREAT), 0.7)))
SEVERITY = line(Held(Latest(Measure(after(0), -9.0, 9.0, 0.0))))


class Always(Policy, frozen=True):
    action: int

    def probabilities(self, states, step, allowed):
        return 1.0 * allowed * (np.arange(self.actions) == self.action)


def always(action, panel):
    steps = panel.steps
    return Always(
        Automaton((), (), steps.rewards), int(steps.episodes.lengths.max()), 2, action
    ), steps.vocabulary


def evidence(log, terms, against=None, discount=1.0):
    """For always treating, in the world with these terms."""
    panel = panel_of(log)
    other = None if against is None else always(against, panel)
    candidate = Candidate(world_of(panel, *terms), *always(TREAT, panel), against=other)
    return judge(candidate, panel, generous_terms(panel), Settings(log.longest, discount=discount))


def margin(estimate):
    return (estimate.upper - estimate.lower) / 2


@pytest.mark.parametrize("terms", [[], [(TREATING,)]], ids=["missed", "modelled"])
@pytest.mark.parametrize("against", [REST, None])
def test_a_randomised_trial_gives_the_difference_of_means(terms, against):
    draw = np.random.default_rng(0)
    treated = draw.random((2000, 1)) < 0.3
    rewards = draw.normal(0.5 * treated, 1 + treated)
    ours, theirs = rewards[treated], rewards[~treated]
    share = 1 if against == REST else 1 - treated.mean()
    error = share * (ours.var() / len(ours) + theirs.var() / len(theirs)) ** 0.5
    gain = evidence(read(treated, rewards), terms, against).gain
    assert gain.value == approx(share * (ours.mean() - theirs.mean()), abs=0.05 * error)
    assert margin(gain) == approx(1.96 * error, rel=0.05)


def test_groups_that_are_treated_together_count_once():
    draw = np.random.default_rng(0)
    treated = np.arange(100) % 2 == 0
    rewards = draw.normal(0.5 * treated)
    table = frame(*(x.repeat(10)[:, None] for x in (treated, rewards)), group=np.arange(1000)[:, None] // 10)
    gain = evidence(regorl.read_log(table, observation=""), [(TREATING,)], REST).gain
    error = (rewards[treated].var() / 50 + rewards[~treated].var() / 50) ** 0.5
    assert margin(gain) == approx(1.98 * error, rel=0.05)


@pytest.mark.parametrize("terms", [[(TREATING,)], [(TREATING,), (FATIGUE,)]], ids=["missed", "modelled"])
@pytest.mark.parametrize("discount", [1.0, 0.7])
def test_a_sequential_gain_counts_slow_harms(terms, discount):
    def expected(treated):
        return treated - 0.4 * fading(treated, 0.7)

    draw = np.random.default_rng(0)
    treated = draw.random((1000, 10)) < 0.5
    gain = evidence(read(treated, draw.normal(expected(treated), 0.5)), terms, discount=discount).gain
    truth = (expected(np.ones((1, 10))) - expected(np.full((1, 10), 0.5)))[0] @ discount ** np.arange(10)
    assert gain.value == approx(truth, abs=1.5 * margin(gain))
    assert margin(gain) < 0.4


@pytest.mark.parametrize("steps", [1, 5])
def test_confounding_by_a_logged_column_gives_no_claim(steps):
    """Milder cases are treated more and do better, and the world puts that down to the treatment."""
    claims, values = 0, []
    for seed in range(10):
        draw = np.random.default_rng(seed)
        severity = draw.normal(size=(1000 // steps, steps))
        treated = draw.random(severity.shape) < expit(-severity)
        rewards = draw.normal(-severity - 0.5 * np.maximum(severity, 0) ** 2)
        assert rewards[treated].mean() > rewards[~treated].mean() + 0.8
        gain = evidence(read(treated, rewards, severity=severity), [(TREATING,)]).gain
        claims, values = claims + (gain.lower > 0), [*values, gain.value / steps]
    assert claims <= 1
    assert np.mean(values) == approx(0, abs=0.05)


def test_propensities_follow_the_logging_policy():
    draw = np.random.default_rng(0)
    severity = draw.normal(size=(5000, 1))
    panel = panel_of(read(draw.random(severity.shape) < expit(severity - 1), severity, severity=severity))
    design, truth = panel.design([(), (SEVERITY,)]), expit(severity.ravel() - 1)
    assert Propensity(panel, design)(panel, design) == approx(np.array([1 - truth, truth]), abs=0.04)


def test_where_the_log_never_treats_nothing_is_claimed_and_the_place_is_named():
    draw = np.random.default_rng(0)
    severity = draw.uniform(0, 10, (2000, 1))
    treated = (severity < 6) & (draw.random(severity.shape) < 0.5)
    found = evidence(read(treated, draw.normal(0.5 * treated), severity=severity), [(TREATING,)])
    assert found.unsupported == approx(0.4, abs=0.06)
    assert found.overlap[0].action == TREAT and found.overlap[0].where.startswith("severity is at least 6")
    assert found.gain.lower < 0


def test_folds_keep_groups_together_and_a_policy_that_fails_on_them_is_not_claimed():
    draw = np.random.default_rng(0)
    treated = draw.random((1200, 1)) < 0.5
    table = frame(treated, draw.normal(1.0 * treated), group=np.arange(1200)[:, None] % 40)
    panel, folds = panel_of(regorl.read_log(table, observation="")), []
    world = world_of(panel, (TREATING,))

    def gain(action_in_folds, searched=None):
        def fit(episodes):
            folds.append(set(episodes.groups.tolist()))
            return Candidate(world, *always(action_in_folds, panel))

        own = Candidate(world, *always(TREAT, panel))
        return cross_fit(own, fit, panel, generous_terms(panel), Settings(1), searched).gain

    assert gain(TREAT).lower > 0
    assert folds[0].isdisjoint(folds[1]) and len(set().union(*folds)) == 40
    assert gain(REST).lower < 0
    gain(TREAT, searched := np.arange(1200) < 12)
    assert [len(fold) for fold in folds[-2:]] == [20, 20]
    assert set(panel.steps.episodes.groups[searched].tolist()) <= folds[-1]
