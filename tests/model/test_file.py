import json
import subprocess
import sys
from functools import partial
from math import hypot
from pathlib import Path

import pytest
from damage import at, damaged
from handmade import KINDS, WITH_CONTEXT, hostile_model, model_of, random_episodes
from handmade_numeric import VARIABLES, numeric_model, table_of
from msgspec.structs import replace

import regorl
from regorl import RegorlError
from regorl.model import file
from regorl.model.training import Visit
from regorl.model.transform import state_numbers

every_number = partial(numeric_model, *VARIABLES, planned=True)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


@pytest.mark.parametrize("make", [hostile_model, partial(model_of, vocabulary=WITH_CONTEXT), every_number])
def test_a_loaded_model_is_the_saved_one(make, path):
    model = make()
    model.save(path)
    assert regorl.load(path) == model
    path.write_text(json.dumps(json.loads(path.read_bytes()), indent=2, sort_keys=True), encoding="utf-8-sig")
    assert regorl.load(str(path)) == model


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "damaged"),
        (b"episode,action\n1,a\n", "not a regorl model"),
        (b"\xff\xfe{\x00", "damaged"),
        (b'{"format": "regorl-model", "version": 1}', "damaged"),
        (b'{"format": "regorl-model", "version": 0}', "damaged"),
        (b'{"format": "regorl-model", "version": 3, "anything": []}', "newer regorl.*upgrade"),
        (b'{"x": ' + b"[" * 100_000, "damaged"),
    ],
    ids=range(7),
)
def test_a_file_that_is_no_model_gets_a_clear_error(content, message, path):
    path.write_bytes(content)
    with pytest.raises(RegorlError, match=message):
        regorl.load(path)


def test_a_missing_file_gets_a_clear_error(path):
    with pytest.raises(RegorlError, match="No such file"):
        regorl.load(path)


def test_what_could_not_be_loaded_is_not_saved(path, monkeypatch):
    model = model_of()
    model.save(path)
    before = path.read_bytes()
    with pytest.raises(RegorlError, match="not saved"):
        replace(model, assessment=replace(model.assessment, upper=float("inf"))).save(path)
    monkeypatch.setattr(file, "MAX_MODEL_BYTES", 100)
    for use in (model.save, regorl.load):
        with pytest.raises(RegorlError, match="over the limit"):
            use(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def with_damaged_automaton(policy):
    return ({"policy": policy | {"automaton": changed}} for changed in damaged(policy["automaton"]))


@pytest.mark.parametrize("kind", KINDS)
def test_damage_is_refused_at_load_or_does_no_harm(kind, path):
    model = model_of(KINDS[kind], examples=True)
    replace(model, training=replace(model.training, reached=(Visit(0, 0.5, 0, 3), Visit(1, 0.5, 1, 5)))).save(
        path
    )
    document = json.loads(path.read_bytes())
    # The kinds differ only in their automaton.
    parts = document["model"] if kind == "table" else {"policy": document["model"]["policy"]}
    refused = 0
    for changed in damaged(parts) if kind == "table" else with_damaged_automaton(parts["policy"]):
        path.write_text(json.dumps(document | {"model": document["model"] | changed}))
        try:
            model = regorl.load(path)
        except RegorlError:
            refused += 1
            continue
        agent = model.agent()
        agent.start("flare")
        for step in range(8):
            assert agent.step(step % 2, ["calm", None, "new"][step % 3]) in model.vocabulary.action.labels
        assert state_numbers(model, random_episodes(model.vocabulary, 8, 20))[0].max() <= len(
            model.policy.advice
        )
        assert str(model) and model.report()
    assert refused > 20


REWARD_BRANCH = ("policy", "world", "laws", 0, "branches", 0)
NUMERIC_PARTS = {
    "policy": ((), ("policy",)),
    "reward": ((), REWARD_BRANCH),
    "chance": ((), ("policy", "world", "laws", 2, "branches", 0)),
    "insight": ((), ("training", "insight")),
    "overlap": ((), ("assessment", "overlap")),
    "check": ((), ("assessment", "check")),
    "vocabulary": ((), ("vocabulary", "observation", 0)),
    **{kind: ((kind,), (*REWARD_BRANCH, "amount", "terms", -1, 0, "inputs", 0, 0)) for kind in VARIABLES},
}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # a huge coefficient overflows
@pytest.mark.parametrize("part", NUMERIC_PARTS)
def test_damage_to_a_numeric_model_is_refused_at_load_or_does_no_harm(part, path):
    kinds, keys = NUMERIC_PARTS[part]
    whole = numeric_model(*kinds, planned=part != "policy")
    whole.save(path)
    document, outcomes = json.loads(path.read_bytes()), set()
    (episodes,) = whole.read(table_of(episodes=2, length=3)).batches
    for changed in at(document["model"], keys):
        path.write_text(json.dumps(document | {"model": changed | {"world": changed["policy"]["world"]}}))
        try:
            model = regorl.load(path)
        except RegorlError:
            outcomes.add("refused")
            continue
        outcomes.add("harmless")
        agent = model.agent()
        agent.start(("work", 20), 40)
        for seen in (("home", None), ("new", 99), ("work", 3)):
            assert agent.step(1, seen) in ("remind", "wait")
        assert state_numbers(model, episodes)[0].max() < len(model.policy.advice)
        assert str(model) and model.dot()
        if keys[0] != "policy":  # the pictures are of what the explanation stores
            assert model.report()
    assert "harmless" in outcomes and ("refused" in outcomes or part == "check")


def test_a_policy_must_be_of_the_model_s_world(path):
    with pytest.raises(RegorlError, match="the policy's world"):
        replace(numeric_model(), world=numeric_model("delay").world).save(path)


@pytest.mark.parametrize(
    ("make", "seen"),
    [(partial(model_of, *list(KINDS.values())[-2:]), "'calm'"), (every_number, "('work', 3), 40")],
)
def test_loading_and_acting_import_nothing_heavy(make, seen, path):
    make().save(path)
    script = f"""import regorl, sys
agent, seen = regorl.load(sys.argv[1]).agent(), [{seen}]
agent.start(*seen), agent.step(1, seen[0]), print(*sys.modules)"""
    imported = subprocess.check_output([sys.executable, "-c", script, path], text=True).split()
    assert not {"numba", "polars", "scipy", "jinja2", "rich"} & set(imported)


VERSION_1 = Path(__file__).with_name("version_1")


PINNED = [
    *(f"version_1/{name}" for name in (*KINDS, "columns")),
    *(f"version_2/{name}" for name in ("table", "numeric", "marked")),
]


@pytest.mark.parametrize("pinned", PINNED)
def test_files_of_each_version_act_as_recorded(pinned):
    """Never regenerate those of a released format: they stand for the ones that users have saved."""
    path = Path(__file__).parent / f"{pinned}.json"
    model = regorl.load(path)
    agent = model.agent()
    assert "What it does" in model.report()
    for episode in json.loads(path.with_name("episodes.json").read_bytes())[path.stem]:
        actions = [agent.start(episode["first"], context=episode["context"])]
        actions += [agent.step(reward, observation) for reward, observation in episode["steps"]]
        assert actions == episode["actions"]


@pytest.mark.parametrize("improves", [True, False])
def test_a_file_of_version_1_gets_a_gain_that_agrees_with_its_verdict(improves, path):
    document = json.loads((VERSION_1 / "rules.json").read_bytes())
    returns = {"value": 9, "lower": 6, "upper": 10, "logged": 2, "logged_lower": -2, "logged_upper": 6}
    document["model"]["assessment"] |= returns | {"improves": improves}
    path.write_text(json.dumps(document))
    model = regorl.load(path)
    assessment = model.assessment
    assert (assessment.gain, assessment.gain_lower) == (7, 7 - 5 if improves else 0)
    assert assessment.gain_upper == pytest.approx(7 + hypot(1, 4))
    assert "Gain over the log: 7" in model.report()
