"""Trials whose findings are known."""

import polars as pl

import regorl
from regorl.memory.numbers import Tally


def test_small_classes_are_advised_and_shown_to_help(real_logs):
    star = pl.read_csv(real_logs / "star.csv", infer_schema_length=None).drop_nulls("score")
    columns = ["prev_score", "ses", "schtype"]
    roles = {"episode": "id", "step": "grade", "action": "cltype", "reward": "score", "group": "school"}
    model = regorl.learn(regorl.read_log(star, observation=columns, endings="truncated", **roles))
    entries = star.sort("grade").unique("id", keep="first").select(columns).rows()
    assert sum(model.agent().start(seen) == "small" for seen in entries) >= 0.9 * len(entries)
    assert model.assessment.improves


def test_the_second_treatment_flips_with_adherence(real_logs):
    roles = {"context": ["o11", "o12", "o13", "o14"], "observation": [",r", ",o21", ",o22"]}
    model = regorl.learn(
        regorl.read_log(real_logs / "adhd.csv", stages=2, action="a1,a2", reward="y", **roles)
    )
    children = pl.read_csv(real_logs / "adhd.csv").filter(r=0)

    def share(adherence):
        """Of the non-responders, those who are advised the second treatment 1."""
        agents = [(model.agent(), child) for child in children.rows(named=True)]
        for agent, child in agents:
            agent.start((None,) * 3, tuple(child[name] for name in roles["context"]))
        return sum(agent.step(0, (0, child["o21"], adherence)) == 1 for agent, child in agents) / len(agents)

    assert abs(share(1) - share(0)) > 0.8
    assert not any(isinstance(memory, Tally) for memory in model.world.layout.places)
