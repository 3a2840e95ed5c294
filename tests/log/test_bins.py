"""Numeric columns, and logs read in a model's vocabulary."""

import numpy as np
import polars as pl
import pytest
from log.samples import content, random_frame, stories, whole

from regorl import RegorlError, read_log
from regorl.log import bins, table
from regorl.log.read import read_like


def measurements(values):
    return pl.DataFrame({"observation": values}).select(
        "observation", episode=pl.int_range(pl.len()), action=pl.lit("a"), reward=0
    )


def column(values, **options):
    return read_log(measurements(values), **options).vocabulary.observation[0]


def test_measurements_are_binned_by_quantiles():
    values = np.random.default_rng(0).normal(size=1000)
    log = read_log(measurements(values))
    [binned], codes = log.vocabulary.observation, log.batches[0].observations[:, 0]
    assert np.bincount(codes).tolist() == [250] * 4
    assert codes.tolist() == [binned.code(value) for value in values]
    assert "4 quantile bins" in log.notes[0]


def test_which_columns_are_binned_by_default():
    assert column(np.arange(500)).labels == tuple(range(500))
    assert column([0.5, 1.0, 2.5] * 9).labels == ("0.5", "1.0", "2.5")
    assert not column([f"{code:05}" for code in range(2000)]).cuts
    assert column(np.arange(2000)).cuts == (500, 1000, 1500)


def test_overrides_both_ways():
    assert column(np.arange(100), bins=2).labels == ("under 50", "50 or more")
    assert len(column(np.arange(100) / 7, bins={"Observation": 0}).labels) == 100
    assert column(["x", "y", "z"], bins=2).labels == ("x", "y", "z")
    given = column([1.0, None, 7.0], bins={"observation": [10, 2.5]})
    assert given.labels == ("under 2.5", "2.5 to 10", "10 or more", None)
    assert [given.code(value) for value in (-1e9, 2.5, "9.9", 10, None, "NA", "nan")] == [0, 1, 1, 2, 3, 3, 3]


def test_ties_leave_no_empty_bin():
    assert column([0] * 90 + list(range(1, 11)), bins=4).labels == ("under 1", "1 or more")
    assert column([3.5] * 5, bins={"observation": 4}).labels == ("3.5",)


def test_gaps_are_blank_and_other_text_is_refused():
    numbers = [str(value / 8) for value in range(40)]
    assert column([*numbers, "NA"]).labels[4:] == (None,)
    with pytest.raises(RegorlError, match="holds '<5'"):
        column([*numbers, "<5"])


@pytest.mark.parametrize("bad", [1, -2, 2.5, True, "many", [], [float("nan")], {"other": 3}, 10**6])
def test_bad_bins(bad):
    with pytest.raises(RegorlError, match="bin"):
        column([1, 2], bins=bad)


def test_sampled_quantiles_do_not_depend_on_row_order(monkeypatch):
    monkeypatch.setattr(bins, "SAMPLE_ROWS", 5000)
    monkeypatch.setattr(table, "PIECE_ROWS", 45_000)
    frame = measurements(np.random.default_rng(0).random(100_000))
    log = read_log(frame)
    assert log.vocabulary.observation[0].cuts == pytest.approx([0.25, 0.5, 0.75], abs=0.03)
    assert content(read_log(frame.sample(fraction=1, shuffle=True, seed=0))) == content(log)


@pytest.mark.parametrize("already_read", [False, True])
def test_a_later_log_gets_the_first_logs_cuts(already_read):
    first, later = read_log(measurements(np.arange(40) + 0.5)), measurements([*np.arange(30) + 15.5, None])
    log = read_like(read_log(later) if already_read else later, first.vocabulary, first.roles)
    assert log.vocabulary.observation[0].labels == (*first.vocabulary.observation[0].labels, None)
    assert np.bincount(whole(log).observations[:, 0]).tolist() == [0, 5, 10, 15, 1]


def test_new_labels_come_after_the_known_ones():
    later = random_frame()
    first = read_log(
        later.filter((pl.col("action") != -1) & (pl.col("observation") != "007")), next_observation=""
    )
    own = read_log(later)
    from_rows, from_log = (read_like(source, first.vocabulary, first.roles) for source in (later, own))
    assert from_rows.vocabulary.action.labels == (2, 10, -1)
    assert stories(from_rows) == stories(own)
    assert content(from_log) == content(from_rows)


def test_a_later_log_keeps_the_roles_that_it_can():
    frame = random_frame().rename({"observation": "cue", "group": "site"}).drop("next_observation")
    first = read_log(frame, observation="cue", group="site")
    later = read_like(
        frame.drop("site").rename({"reward": "pay"}), first.vocabulary, first.roles, reward="pay"
    )
    assert stories(later) == stories(first)
    assert "'site'" in later.notes[0]
    for needed in ("cue", "context"):
        with pytest.raises(RegorlError, match=f"no column '{needed}'"):
            read_like(frame.drop(needed), first.vocabulary, first.roles)
