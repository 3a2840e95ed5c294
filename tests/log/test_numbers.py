"""Raw numbers beside labels, and rewards that were not measured."""

from math import isnan, nan

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from log.samples import content, read_text, whole
from numpy.testing import assert_array_equal

from regorl import RegorlError, read_log
from regorl.log.episodes import Episodes
from regorl.log.frame import to_frame
from regorl.log.labels import Column
from regorl.log.read import read_like
from regorl.log.sample import sample

values = st.none() | st.integers(-40, 40).map(lambda quarters: quarters / 4)
# An episode is its context, then two observed columns before each action and after the last.
logs = st.lists(
    st.tuples(values, st.lists(st.tuples(values, values), min_size=2, max_size=5)), min_size=1, max_size=6
)
binnings = st.fixed_dictionaries(dict.fromkeys(("x", "y", "age"), st.sampled_from([0, [0.0], [-1.0, 2.5]])))
ROLES = {"observation": ["x", "y"], "context": "age", "terminated": "done"}


def frame_of(episodes):
    """With a final row for each episode. The reward is the episode's number."""
    rows = [
        (number, age, *pair, *(("a", number) if step < len(seen) - 1 else (None, None)), False)
        for number, (age, seen) in enumerate(episodes)
        for step, pair in enumerate(seen)
    ]
    schema = {
        "episode": int,
        "age": float,
        "x": float,
        "y": float,
        "action": str,
        "reward": float,
        "done": bool,
    }
    return pl.DataFrame(rows, schema, orient="row")


def assert_numbers(batch, episodes, horizon=9):
    chosen = [episodes[int(number)] for number in batch.rewards[batch.offsets[:-1]]]
    steps = [(*pair, age) for age, seen in chosen for pair in seen[:-1][:horizon]]
    finals = [(*seen[-1], age) for age, seen in chosen]
    assert_array_equal(np.transpose([batch.numbers(c) for c in range(3)]), np.array(steps, float))
    assert_array_equal(np.transpose([batch.final_numbers(c) for c in range(3)]), np.array(finals, float))


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(logs, binnings, binnings)
def test_numbers_survive_bins_samples_and_another_vocabulary(episodes, bins, other_bins):
    log = read_log(frame_of(episodes), bins=bins, **ROLES)
    batch = whole(log)
    assert_numbers(Episodes.join([batch, sample(log, 4, seed=0)]), episodes)
    assert_numbers(batch.within(2), episodes, horizon=2)

    other = read_log(frame_of(episodes[:2]), bins=other_bins, **ROLES)
    recoded, reread = (
        read_like(source, other.vocabulary, other.roles) for source in (log, frame_of(episodes))
    )
    assert_numbers(whole(recoded), episodes)
    assert content(recoded) == content(reread)


@pytest.mark.parametrize("bins", [0, [2.0]])
def test_numbers_seen_only_after_the_action(tmp_path, bins):
    text = "episode,action,reward,next_observation\n1,a,0,1.5\n1,a,0,2.5\n2,a,0,7\n2,a,0,\n"
    (batch,) = read_text(tmp_path, text, bins={"next_observation": bins}).batches
    assert_array_equal(batch.numbers(0), [nan, 1.5, nan, 7])
    assert_array_equal(batch.final_numbers(0), [2.5, nan])


def test_which_columns_have_numbers():
    numeric = [(None, 1, 2), ("0.5", "1e3", "NA")]
    others = [(None,), ("1", "many"), ("007", "8"), ("false", "true"), ("1", "inf")]
    assert [labels for labels in numeric + others if Column("x", labels).numeric] == numeric
    binned = Column("x", ("under 1", "1 or more"), (1.0,))
    assert binned.numeric
    assert [binned.number(value) for value in (2, 0.5, " 1e3", np.float32(0.25), "0")] == [
        2,
        0.5,
        1000,
        0.25,
        0,
    ]
    assert all(isnan(binned.number(value)) for value in (None, nan, "", "NA", "under 1"))


BLANKS = "episode,observation,action,reward\n1,x,a,\n1,x,a,2\n1,x,a,NA\n1,y,,\n"


@pytest.mark.parametrize(("choice", "rewards"), [("zero", [0, 2, 0]), ("unmeasured", [nan, 2, nan])])
def test_blank_rewards(tmp_path, choice, rewards):
    log = read_text(tmp_path, BLANKS, blank_rewards=choice)
    assert_array_equal(log.batches[0].rewards, rewards)
    written = to_frame(log.batches[0], log.vocabulary, log.roles)
    assert written["reward"].null_count() == np.isnan(rewards).sum()
    assert_array_equal(read_like(tmp_path, log.vocabulary, log.roles).batches[0].rewards, rewards)
    with pytest.raises(RegorlError, match=r"row 3: the reward .* is inf"):
        read_text(tmp_path, BLANKS.replace("2", "inf"), blank_rewards=choice)


def test_a_blank_reward_needs_a_choice(tmp_path):
    with pytest.raises(RegorlError, match=r"row 2: .* --blank-rewards zero .* --blank-rewards unmeasured"):
        read_text(tmp_path, BLANKS)
    with pytest.raises(RegorlError, match="'zero' or 'unmeasured', not 'skip'"):
        read_text(tmp_path, BLANKS, blank_rewards="skip")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_numbers_that_never_repeat_are_read_exactly(tmp_path, suffix):
    numbers = np.random.default_rng(0).normal(size=2000)
    numbers[[3, 5]] = np.nan, -0.0
    frame = pl.DataFrame(
        {"episode": np.arange(2000) // 4, "observation": numbers, "action": "a", "reward": 0}
    )
    getattr(frame, f"write_{suffix}")(path := tmp_path / f"log.{suffix}")
    log = read_log(path)
    np.testing.assert_array_equal(log.batches[0].numbers(0), numbers)
    assert log.vocabulary.observation[0].cuts == pytest.approx(
        np.nanquantile(numbers, [0.25, 0.5, 0.75]), abs=0.01
    )
    labelled = read_log(path, bins=0)
    assert len(labelled.vocabulary.observation[0].labels) == 2000
    np.testing.assert_array_equal(labelled.batches[0].numbers(0), numbers)
