"""The benchmark's rivals solve what they should, and fail where they must."""

import runpy
from pathlib import Path

import pytest

from regorl import domains

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
rivals = runpy.run_path(str(BENCHMARKS / "rivals.py"))


@pytest.mark.parametrize(
    ("rival", "memory", "episodes"),
    [
        ("told", (0, "steps"), 25),
        ("window", (4, "steps"), 800),
        ("aalpy", ("mdp", 0.05), 400),
        ("language", 1, 800),
        ("adact-h", 0.5, 3200),
    ],
)
def test_each_solves_a_short_maze(rival, memory, episodes):
    setting = rivals["Setting"](memory, 0.03)
    assert setting in rivals["RIVALS"][rival].settings
    assert (
        rivals["scores"](rival, domains.get("t-maze", length=4), episodes, settings=[setting])[setting] > 0.9
    )


def test_a_window_must_span_the_dependence():
    settings = [rivals["Setting"]((k, "observations"), 0.03) for k in (2, 3)]
    scores = rivals["scores"]("window", domains.get("recall", back=3), 200, settings=settings)
    assert list(scores.values()) == pytest.approx([0, 1], abs=1e-9)


def test_the_timing_script_learns_an_automaton(run):
    script = runpy.run_path(str(BENCHMARKS / "aalpy_learn.py"))
    run("simulate", "slippery-grid", "--set", "size=2", "-n", 300, "-o", "log.csv")
    automaton = script["run_Alergia"](list(script["read"]("log.csv")), "mdp")
    assert {state.output for state in automaton.states} >= {"0.0 r0c0", "0.0 r0c1", "0.0 r1c0", "1.0 r1c1"}
