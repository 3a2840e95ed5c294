"""A log that is read a piece at a time gives the policy of the same log in memory."""

import pytest

import regorl
from regorl.log import batches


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
