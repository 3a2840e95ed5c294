"""Learning from a given memory."""

import re
from functools import cache
from math import log as ln

import numpy as np
import pytest
from panels import fading, panel_of, read

import regorl
from regorl.learners.auto import contest
from regorl.learners.auto.learn import find_structures
from regorl.learners.auto.regression.library import Library
from regorl.learners.prior.parts import Finding
from regorl.pipeline import numeric
from regorl.pipeline.prior import opened, prior_of
from regorl.settings import Settings
from regorl.world.counting import Counter

PARITY = 'Memory parity: after action "treat" it swaps 0 and 1.'
JUNK = 'Memory junk: after action "rest" it counts on, modulo 3.'


def parity_log(episodes, steps=6, paid=(0.0, 1.0)):
    """Treating pays, with these chances, after an even and an odd number of treatments."""
    random = np.random.default_rng(0)
    actions = random.integers(2, size=(episodes, steps))
    odd = (actions.cumsum(axis=1) - actions) % 2
    return read(actions, actions * (random.random(actions.shape) < np.take(paid, odd)))


def searched(log, text):
    """The components of the best structure, and each given part's verdict."""
    settings = Settings(log.longest, effort=0.1)
    prior = prior_of(opened(text), log, settings)
    found = find_structures(log, settings, Counter(log), prior)
    verdicts = [found.verdicts[part] for part in prior.components]
    return list(found.best.automaton.components), prior.components, verdicts


def test_the_true_rules_solve_office_from_a_small_log():
    office = regorl.domains.get("office")
    lines = [
        f"Memory {item}: after a reward of 1 it goes to 0; after seeing observation {item} it goes to 1"
        for item in ("coffee", "mail")
    ]
    model = regorl.learn(office.simulate(50, 101), memory=lines, effort=0.1)
    assert office.score(model) > 0.9
    assert re.search(
        r'"mail": the log supports it \(evidence: [\d.]+ nats\). It is kept as memory 2',
        model.training.notes[1],
    )


def test_a_large_log_keeps_the_true_part_and_drops_the_useless_one():
    log = parity_log(6_000)
    kept, given, (junk, parity) = searched(log, [JUNK, PARITY])
    assert kept == given[1:] and (junk.finding, parity.finding) == (Finding.USELESS, Finding.SUPPORTED)
    # It settles the reward of each treatment, of which 5 in 12 follow an odd number.
    entropy = -(5 / 12 * ln(5 / 12) + 7 / 12 * ln(7 / 12))
    assert parity.evidence == pytest.approx(entropy * log.steps / 2, rel=0.03)


def test_a_part_that_a_small_log_leaves_open_is_kept():
    kept, given, (verdict,) = searched(parity_log(10, paid=(0.5, 0.5)), PARITY)
    assert kept == given and verdict.finding == Finding.OPEN


def test_a_second_copy_of_a_part_is_redundant():
    copy = 'Memory copy: after action "treat" it counts on, modulo 2.'
    kept, given, verdicts = searched(parity_log(40), [PARITY, copy])
    assert len(kept) == 1 and kept[0] in given
    assert {verdict.finding for verdict in verdicts} == {Finding.SUPPORTED, Finding.REDUNDANT}


def test_a_rough_part_gives_way_to_the_right_one():
    kept, given, (verdict,) = searched(parity_log(200), 'After action "treat" it goes to 1.')
    assert verdict.finding == Finding.REPLACED and len(kept) == 1 and kept != given


def test_the_search_adds_the_part_that_is_missing():
    actions = np.random.default_rng(0).integers(3, size=(150, 8))
    treated, waited = ((actions == a).cumsum(axis=1) - (actions == a) for a in (1, 2))
    log = read(actions, (actions == 0) * (treated % 2 + 2 * (waited > 0)))
    kept, given, _ = searched(log, PARITY)
    assert kept[0] == given[0] and len(kept) == 2
    states = kept[1].run(panel_of(log).steps)[0]
    assert len({*zip(states.tolist(), (waited > 0).ravel().tolist(), strict=True)}) == len({*states}) == 2


def test_a_part_may_read_a_column_that_never_varies():
    actions = np.random.default_rng(0).integers(2, size=(10, 6))
    log = read(actions, actions.cumsum(axis=1) % 2, lamp="on")
    model = regorl.learn(
        log, memory="After action treat and seeing lamp on it swaps 0 and 1.", max_states=9, effort=0.1
    )
    assert "kept as memory 1" in model.training.notes[0]


@pytest.mark.parametrize("method", ["adact-h", "adact-h-a", "language"])
def test_a_published_method_needs_no_test_for_the_known_factor(method):
    log = parity_log(60, steps=4)
    plain, told = (regorl.learn(log, method=method, memory=memory) for memory in (None, PARITY))
    side = method == "adact-h-a"
    assert plain.automaton.components[0].widths == (1 + side,) * 4
    assert told.automaton.components[0].widths == (1 + side, *(2 + side,) * 3)
    assert "the log supports it" in told.training.notes[0]


def tolerance_log(episodes, seed):
    random = np.random.default_rng(seed)
    actions = random.integers(2, size=(episodes, 12))
    return read(actions, actions * (2 - fading(actions, 0.7)) + random.normal(0, 0.3, actions.shape))


@cache
def tolerant():
    return regorl.learn(tolerance_log(30, 0), effort=0.1)


def test_an_earlier_number_is_free_in_the_search_and_in_each_fold(monkeypatch):
    earlier, log, folds = tolerant(), tolerance_log(9, 1), []

    def recording(log, settings, like):
        folds.append(contest.find_regressions(log, settings, like))
        return folds[-1]

    monkeypatch.setattr(numeric, "find_regressions", recording)
    model = regorl.learn(log, memory=earlier, effort=0.1)
    assert re.match(
        r"Given memory of the fading count .*: the log supports it .* kept", model.training.notes[0]
    )
    (variable, *_) = folds[0].prior.parts[0].variables
    assert variable.memories[0].decay == pytest.approx(0.7, abs=0.051)
    assert Library(panel_of(log), prior=folds[0].prior).prices[variable] == 0
    assert len(folds) > 1 and all(variable.memories[0] in fold.world.layout.places for fold in folds)


def test_a_published_method_refuses_a_memory_of_numbers():
    with pytest.raises(regorl.RegorlError, match="holds numbers"):
        regorl.learn(tolerance_log(9, 1), method="adact-h", memory=tolerant())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_of_rules_is_decoded_as_a_log_is(tmp_path, encoding):
    rules = 'After action "café" it goes to éveillé.'
    (tmp_path / "rules.txt").write_text(rules, encoding=encoding)
    assert opened(tmp_path / "rules.txt") == rules


def test_the_command_takes_rules_or_a_model_and_never_overwrites_them(run, tmp_path):
    run("simulate", "cheat-bandit", "-n", 10, "-o", "log.csv")
    (tmp_path / "my rules.txt").write_text("After a reward of 1 it swaps 0 and 1.", encoding="utf-16")
    learn = "learn", "log.csv", "--effort", 0.1, "--memory"
    assert "Given memory 1: the log" in run(*learn, "my rules.txt", "-o", "model.json").stdout
    assert "from this same log" in run(*learn, "model.json", "--report", "page.html").stdout
    assert "Given memory 1: the log" in (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "is also an input" in run(*learn, "my rules.txt", "-o", "my rules.txt").stderr
