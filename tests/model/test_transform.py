import random
from dataclasses import replace

import polars as pl
import pytest
from handmade import KINDS, PLAIN, WITH_CONTEXT, model_of, random_episodes

from regorl.log.episodes import Log
from regorl.log.labels import Column, Vocabulary
from regorl.model.transform import streamed


def shuffled_log():
    """Interleaved episodes, with labels that the model has never seen."""
    draw = random.Random(0)
    rows = [
        {
            "episode": f"e{episode}",
            "step": step,
            "site": episode % 3,
            "symptom": draw.choices(["calm", "flare", None, "new"], [5, 5, 2, 1])[0],
            "dose": draw.choices(["low", "high", "none", "double"], [5, 5, 5, 1])[0],
            "reward": float(draw.randrange(2)),
        }
        for episode in range(60)
        for step in range(draw.randint(1, 8))
    ]
    draw.shuffle(rows)
    return pl.DataFrame(rows)


@pytest.mark.parametrize("kind", KINDS)
def test_each_row_gets_the_state_that_an_agent_would_have(kind):
    model, log = (
        model_of(KINDS[kind], vocabulary=PLAIN if kind == "layered" else WITH_CONTEXT),
        shuffled_log(),
    )
    frame = model.transform(log, step="step")
    shared = ["episode", "step", "symptom", "dose", "reward"]
    assert frame[shared].equals(log[shared])
    assert frame["state"].n_unique() > 3
    for _, episode in frame.sort("step").group_by("episode"):
        rows = episode.to_dicts()
        state = model.start(rows[0]["symptom"], rows[0].get("site"))
        for row, following in zip(rows, [*rows[1:], {"symptom": "not logged"}], strict=True):
            assert row["state"] == model.number(state)
            state = model.advance(state, row["dose"], row["reward"], following["symptom"])
            assert row["next_state"] == model.number(state)


def test_a_column_called_state_is_kept():
    model = model_of(vocabulary=Vocabulary(PLAIN.action, (Column("State", ("calm", "flare")),)))
    frame = model.transform(
        pl.DataFrame({"episode": 1, "State": ["flare", "calm"], "dose": "low", "reward": 0})
    )
    assert frame["State", "learned_state", "learned_next_state"].rows() == [("flare", 1, 0), ("calm", 0, 2)]


def test_a_log_in_batches_streams_to_the_same_rows():
    model, episodes = model_of(KINDS["rules"]), random_episodes(PLAIN, 4, count=10)
    log = Log.of(episodes, PLAIN, model.roles)
    lazy = replace(
        log, batches=[lambda: episodes.take(episodes.keys < 3), lambda: episodes.take(episodes.keys >= 3)]
    )
    frames = list(streamed(model, lazy))
    assert [len(frame) for frame in frames] == [12, 28]
    assert pl.concat(frames).equals(model.transform(log))
