import json

import numpy as np
import polars as pl
import pytest

from regorl import domains


class Always:
    def __init__(self, action):
        self.action = action

    def start(self, *seen):
        return ()

    def act(self, state, step):
        return self.action

    def advance(self, *step):
        return ()


def test_a_constant_policy_earns_its_closed_form():
    """Pain averages 5, and after t pills the tolerance is (1 - 0.8^t) / 0.2."""
    world = domains.get("painkiller", horizon=10)
    assert world.value(Always("no pill")) == pytest.approx(10 * (6 - 2.5), rel=0.02)
    assert world.value(Always("pill")) == pytest.approx(
        sum(6 - 4 * (1 - 0.8**t) for t in range(10)), rel=0.02
    )


def test_an_evaluation_scores_against_the_reference_as_the_domain_does():
    world = domains.get("painkiller", horizon=3)
    found = domains.evaluate(Always("pill"), "painkiller", horizon=3, episodes=2000)
    assert (found.reference, found.score) == pytest.approx((world.reference, world.score(Always("pill"))))


@pytest.mark.parametrize("name", domains.SIMULATION_NAMES)
def test_a_log_earns_the_logged_value_and_the_reference_earns_more(name):
    world = domains.get(name)
    table = pl.concat(world.tables(1500, seed=3, probabilities=True))
    returns = table.group_by("episode").agg(pl.sum("reward"))["reward"].to_numpy()
    assert len(returns) == 1500
    assert abs(returns.mean() - world.logged) < 5 * returns.std() / 1500**0.5 < world.reference - world.logged
    assert np.mean(1 / table["probability"].to_numpy()) == pytest.approx(len(world.actions), rel=0.03)
    assert table.filter(pl.col("episode") < 7).equals(next(world.tables(7, seed=3, probabilities=True)))


def test_the_commands_take_a_simulation(run):
    written = run("simulate", "adverts", "-n", 40, "--horizon", 6, "-o", "log.csv")
    flags = written.stdout.partition("Read it with: ")[2].split()
    assert flags == ["--observation", "minutes", "--context", "years"]
    assert run("learn", "log.csv", *flags, "-o", "model.json").returncode == 0
    found = json.loads(
        run("evaluate", "model.json", "--domain", "adverts", "--horizon", 6, "-n", 50, "--json").stdout
    )
    assert (found["episodes"], found["optimum"]) == (50, None)
    assert "finite" in run("bound", "adverts").stderr
