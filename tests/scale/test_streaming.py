"""A log that is read a piece at a time gives the policy of the same log in memory."""

from copy import replace

import pytest

import regorl
from regorl.log import batches
from regorl.log.sample import sample


@pytest.fixture(scope="module")
def whole(frame, tmp_path_factory):
    path = tmp_path_factory.mktemp("whole") / "log.csv"
    frame.write_csv(path)
    return regorl.learn(path)


def assert_alike(log, whole):
    assert sum(map(callable, log.batches)) > 2
    model = regorl.learn(log)
    assert model.automaton == whole.automaton
    assert whole.automaton.components
    assert model.policy == whole.policy
    for figure in ("value", "lower", "upper", "logged"):
        assert getattr(model.assessment, figure) == pytest.approx(getattr(whole.assessment, figure))


def test_some_episodes_span_shards(whole, shards, streaming):
    assert_alike(regorl.read_log(shards), whole)


def test_every_episode_spans_shards(whole, frame, tmp_path, streaming, monkeypatch):
    monkeypatch.setattr(batches, "STRAY_ROWS", 100)
    monkeypatch.setattr(batches, "BATCH_ROWS", 250)
    for (step,), shard in frame.group_by("step"):
        shard.write_parquet(tmp_path / f"{step}.parquet")
    assert_alike(regorl.read_log(tmp_path), whole)


def test_one_pass_serves_the_samples_of_a_seed(shards, streaming, monkeypatch):
    streamed = regorl.read_log(shards)
    in_memory = replace(streamed, batches=list(streamed.read()))
    expected = [sample(in_memory, steps, seed=3).keys.tolist() for steps in (50, 400)]
    assert sample(streamed, 50, seed=3).keys.tolist() == expected[0]
    monkeypatch.delattr(regorl.Log, "map")
    assert sample(streamed, 400, seed=3).keys.tolist() == expected[1]
    assert len(expected[0]) < len(expected[1]) < streamed.episodes
