import json
from pathlib import Path

import polars as pl
import pytest

import regorl


def result_of(finished):
    assert finished.returncode == 0, finished.stderr
    return json.loads(finished.stdout)


@pytest.fixture(scope="module")
def bandit(tmp_path_factory):
    """A saved model of the rotating bandit."""
    path = tmp_path_factory.mktemp("bandit") / "model.json"
    regorl.learn(regorl.domains.get("rotating-bandit").simulate(300)).save(path)
    return path


def test_from_a_simulated_log_to_a_good_policy(run):
    run("simulate", "rotating-bandit", "-n", 300, "-o", "log.csv")
    told = run("learn", "log.csv", "-o", "model.json", "--report", "report.html").stdout
    assert "300 episodes" in told
    assert "modulo 4" in told
    assert Path("report.html").read_text(encoding="utf-8") == regorl.load("model.json").report()
    assert run("report", "model.json").stdout.strip() in told
    exact = result_of(run("evaluate", "model.json", "--domain", "rotating-bandit", "--json"))
    assert (exact["logged"], exact["optimum"]) == pytest.approx((3.75, 9))
    assert exact["score"] == pytest.approx((exact["value"] - 3.75) / 5.25)
    assert exact["score"] > 0.9


def test_the_flags_reach_the_learner(run):
    run("simulate", "cheat-bandit", "-n", 60, "-o", "log.csv")
    settings = {"horizon": 4, "seed": 3, "delta": 0.2, "discount": 0.9, "effort": 0.2, "max_states": 8}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    told = result_of(run("learn", "log.csv", "-o", "model.json", "--json", *flags))
    assert regorl.load("model.json") == regorl.learn("log.csv", **settings)
    assert (told["horizon"], told["assessment"]["confidence"]) == (4, 0.8)


def test_a_published_method_is_saved_and_explained(run):
    run("simulate", "t-maze", "-n", 200, "-o", "log.csv")
    told = run(
        "learn", "log.csv", "--method", "adact-h", "-o", "model.json", "--report", "report.html"
    ).stdout
    assert "separate states for each of" in told
    assert regorl.load("model.json").training.method == "adact-h"


def test_a_model_is_assessed_on_a_new_log(run, bandit):
    run("simulate", "rotating-bandit", "-n", 120, "--seed", 1, "-o", "new.csv")
    new = pl.read_csv("new.csv").rename({"reward": "paid"})
    new.write_csv("new.csv")
    found = result_of(run("evaluate", bandit, "new.csv", "--reward", "paid", "--json", "--report", "r.html"))
    assert found["logged"] == pytest.approx(new["paid"].sum() / 120)
    assert found["logged"] < found["lower"] <= found["value"] <= found["upper"]
    assert found["history"]["matters"]
    assert "another log, of 120 episodes" in Path("r.html").read_text(encoding="utf-8")
    assert "History matters" in run("evaluate", bandit, "new.csv", "--reward", "paid").stdout


def test_transform_writes_what_python_returns(run, bandit):
    run("simulate", "rotating-bandit", "-n", 50, "--seed", 1, "-o", "new.csv")
    assert result_of(run("transform", bandit, "new.csv", "-o", "states.parquet", "--json"))["rows"] == 500
    assert pl.read_parquet("states.parquet").equals(regorl.load(bandit).transform("new.csv"))


def test_report_exports_by_suffix(run, bandit):
    run("report", bandit, "-o", "a.html", "-o", "a.svg", "-o", "a.dot")
    starts = [Path(f"a.{suffix}").read_bytes().split()[0] for suffix in ("html", "svg", "dot")]
    assert starts == [b"<!doctype", b"<svg", b"digraph"]


def test_the_demo_shows_that_memory_pays(run):
    found = result_of(run("demo", "--json"))
    assert found["logged"] < found["memoryless"] + 0.5 < found["value"] <= found["optimum"] + 1e-9
    assert found["score"] > 0.9
    assert "The policy improves on the log" in Path("regorl-demo.html").read_text(encoding="utf-8")


DILEMMA = ("--episode=id", "--episode=game", "--step=period", "--group=id", "--action=choice")
DILEMMA += ("--endings=terminated",)
DILEMMA += ("--next-observation=other.choice", "--reward=payoff", "--output=model.json", "--json")


@pytest.mark.parametrize(("treatment", "opening"), [("D75R48", "c"), ("D5R32", "d"), ("D5R40", "d")])
def test_the_prisoners_dilemma_opens_as_its_payoffs_support(run, real_logs, treatment, opening):
    pl.read_csv(real_logs / "DF2011.csv").filter(treatment=treatment).write_csv("part.csv")
    result_of(run("learn", "part.csv", *DILEMMA))
    assert regorl.load("model.json").agent().start() == opening


def test_the_whole_prisoners_dilemma_with_its_context(run, real_logs):
    told = result_of(run("learn", real_logs / "DF2011.csv", "--context=treatment", "--effort=0.2", *DILEMMA))
    assert (told["episodes"], told["steps"]) == (2604, 7358)
    assert regorl.load("model.json").agent().start(context="D5R32") == "d"


def test_the_stimulus_response_log_goes_through_as_it_is(run, real_logs):
    flags = "--episode subno --episode block --step time --observation stimseq --action choice --reward rew"
    flags += " --endings truncated --max-states 50"  # a table, which is quick
    told = result_of(
        run("learn", real_logs / "rlwm_Expe1.csv", *flags.split(), "--json", "--report", "r.html")
    )
    assert told["steps"] == 53_573
