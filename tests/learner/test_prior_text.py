"""The text form of a given memory, and an earlier model's memory in another log's codes."""

import re

import numpy as np
import polars as pl
import pytest

import regorl
from regorl import RegorlError
from regorl.learners.auto.regression.library import Library
from regorl.learners.prior.recode import Misfit, Recoder
from regorl.memory.events import ACTION, REWARD, after, before
from regorl.memory.kinds import Clock, Lag, Map, Register, Rules, Table, Window
from regorl.memory.kinds.rules import VERBS, Effect, Rule
from regorl.memory.numbers import Belief, Delay, FadingSum, Tally
from regorl.memory.numbers.signals import Coded, Is, Measure
from regorl.memory.rewards import reward_classes
from regorl.memory.steps import Steps
from regorl.memory.words import Words
from regorl.pipeline.prior import opened, prior_of
from regorl.settings import Settings
from regorl.world.regression.panel import Panel
from regorl.world.regression.terms import Held, Own

RANDOM, LENGTH = np.random.default_rng(0), 8
ROWS = pl.DataFrame(
    {
        "episode": np.arange(240) // LENGTH,
        "room name": RANDOM.choice(["hall", "left and right", "no. 2"], 240),
        "heat": RANDOM.uniform(0, 10, 240),
        "shift": RANDOM.choice(["day", "night"], 30).repeat(LENGTH),
        "move": RANDOM.choice(["go", "stay"], 240),
        "pay": RANDOM.choice([0, 1, 2.5], 240),
    }
)


def read(rows=ROWS, observation=("room name", "heat"), cuts=(3, 7)):
    roles = {"observation": list(observation), "context": ["shift"], "action": "move", "reward": "pay"}
    return regorl.read_log(rows, **roles, bins={"heat": list(cuts)} if "heat" in observation else None)


def steps_of(log, rewards=None):
    (episodes,) = log.batches
    return Steps(episodes, log.vocabulary, rewards or reward_classes(episodes.rewards))


LOG = read()
STEPS = steps_of(LOG)
WORDS = Words(LOG.vocabulary, STEPS.rewards)


def prior(text, log=LOG):
    return prior_of(opened(text), log, Settings(LENGTH))


def effect(verb):
    return Effect(verb, x=1 * (verb in ("move", "swap")), y=2 * (verb != "count back"))


PATTERNS = [
    (),
    ((ACTION, 1),),
    ((REWARD, 2), (after(0), 1)),
    ((ACTION, 0), (REWARD, 0), (before(0), 2)),
    ((after(1), 1), (before(2), 1)),
    ((before(1), 0),),
    ((after(1), 2),),
]
PRINTED = [
    Rules(tuple(Rule(pattern, effect(verb)) for pattern, verb in zip(PATTERNS, VERBS, strict=True))),
    Lag(before(0), 3, 2),
    Lag(ACTION, 2, 1),
    Window(before(0), 3, 2),
    Register(REWARD, 3, "first"),
    Register(after(0), 3, "first", ((ACTION, 1),)),
    Register(before(0), 3, "last", ((before(0), 0),), unless=True),
]


@pytest.mark.parametrize("part", PRINTED)
def test_it_reads_the_sentences_that_it_prints(part):
    assert prior("Memory 1 " + " ".join(part.sentences(WORDS))).components == [part]


def by_hand(rows, move):
    """The state before each row, from `move(state, row, next row)`."""
    rows, states = rows.to_dicts(), []
    for index in range(len(rows)):
        states.append(move(states[-1], rows[index - 1], rows[index]) if index % LENGTH else 0)
    return states


def test_named_states_alternatives_and_ranges_run_as_written():
    text = """
        # a comment
        memory lamp: starts at "off"
        after pay above 0 and move not stay it moves from off to dim   # another
        after seeing room name hall or "no. 2" it moves from dim to on; after heat was from 3 it goes to off
    """

    def move(state, row, following):
        if row["pay"] > 0 and row["move"] != "stay" and state == 0:
            return 1
        if following["room name"] in ("hall", "no. 2") and state == 1:
            return 2
        return 0 if row["heat"] >= 3 else state

    (part,) = prior(text).parts
    assert part.states == ("off", "dim", "on")
    assert part.component.run(STEPS)[0].tolist() == by_hand(ROWS, move)


def test_a_threshold_on_a_measured_reward_is_exact():
    rows = ROWS.with_columns(pay=np.random.default_rng(1).normal(size=240))
    given = prior(
        ["After a reward above 0.3 it goes to 1.", "After any step it goes to 0."], log := read(rows)
    )
    states = given.components[0].run(steps_of(log, given.rewards))[0]
    assert states.tolist() == by_hand(rows, lambda state, row, following: int(row["pay"] > 0.3))


def test_a_regression_reads_a_given_lag_from_the_same_step():
    (part,), panel = prior("It holds the room name from 2 steps ago.").parts, Panel(STEPS)
    flags = {v.memory.signal.code: panel.value(v) for v in Library(panel).variables_of(part)}
    hall = (ROWS["room name"].shift(2) == "hall").fill_null(False).to_numpy() & (np.arange(240) % LENGTH >= 2)
    assert (flags[0] == hall).all()


def test_a_reward_that_the_log_lacks_gets_a_note():
    given = prior("After move go it goes to 1.\nAfter a reward of 9 it goes to 0.")
    assert len(given.components[0].rules) == 1 and "line 2" in given.notes[0]


@pytest.mark.parametrize(
    ("memory", "message"),
    [
        (
            "\nAfter move og it goes to 1.",
            "line 2: 'og' is not a value of 'move'. The log has 'go' and 'stay'",
        ),
        ("After seeing room name hal it goes to 1.", "Did you mean 'hall'?"),
        ("After seeing heet above 3 it goes to 1.", "'heet' is not a column. Did you mean 'heat'?"),
        ("After heat above 4 it goes to 1.", "'heat' is cut at 3"),
        ("After move go it jumps to 1.", "expected 'goes to'"),
        ("After move go it goes to on.", "'on' is not a state"),
        (
            "Starts at off\nAfter move go it moves from offf to on",
            "line 2: no rule leads to the state 'offf'",
        ),
        ("After move go it counts on, modulo 999.", "from 2 to 256"),
        ("After move go and move stay it goes to 1.", "no step can meet"),
        ("After move go, pay 1, heat from 3 where shift is day it goes to 1.", "the limit is 3 conditions"),
        ('After move "go it goes to 1.', "not closed"),
        ("After a reward of lots it goes to 1.", "'lots' is not a number"),
        ("memory a\nmemory b holds the move from 1 step ago", "line 1: the memory 'a' has no rule"),
        ("It holds the room name from 30 steps ago.", "60,000 states"),
        ("It holds the move from 1 step ago. After move go it goes to 1.", "another memory"),
        ("After move go it goes to 1.\n" * 300, "line 257"),
        ("a b" * 100_000, "200,000 characters"),
        ("# nothing here", "memory is empty"),
        ([], "memory is empty"),
        ("absent.txt", "cannot read the memory file absent.txt"),
        ({"a": 1}, "not a dict"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_text_is_refused_with_its_cause(memory, message):
    with pytest.raises(RegorlError, match=re.escape(message)):
        prior(memory)


def with_more():
    """With an episode whose labels and reward sort first. The columns swap places, and have more bins."""
    more = ROWS.head(LENGTH).with_columns(
        pl.lit("attic").alias("room name"), episode=pl.col("episode") + 99, move=pl.lit("back"), pay=-4.0
    )
    return read(pl.concat([ROWS, more]), ("heat", "room name"), cuts=(1, 3, 5, 7))


def on_shared_episodes(steps, values):
    rows = np.isin(np.repeat(steps.episodes.keys, LENGTH), STEPS.episodes.keys)
    return np.asarray(values)[rows].tolist()


TABLE = Table((ACTION, after(0)), ((0, 0), (1, 2), (0, 1)), ((1, 0, 2), (2, 0, 1), (0, 1, 2)), (((2,), 1),))


def test_an_earlier_map_stays_a_map():
    earlier = Map(TABLE.fields, TABLE.symbols, TABLE.moves, TABLE.openings, places=2, nats=7.0)
    recoded = Recoder(WORDS, steps_of(with_more())).component(earlier)
    assert (type(recoded), recoded.places, recoded.nats) == (Map, 2, 7.0)


@pytest.mark.parametrize("part", [PRINTED[0], TABLE, Clock((2,)), *PRINTED[1:]])
def test_an_earlier_automaton_means_the_same_in_other_codes(part):
    steps = steps_of(with_more())
    recoded = Recoder(WORDS, steps).component(part)

    def told(part, steps):
        words = Words(steps.vocabulary, steps.rewards)
        return [part.state_in_words(state, words) for state in part.run(steps)[0].tolist()]

    assert on_shared_episodes(steps, told(recoded, steps)) == told(part, STEPS)


BELIEF = Belief(
    (Coded(after(0)),),
    (0.5, 0.5),
    (((0.9, 0.1), (0.2, 0.8)), ((0.3, 0.7), (0.6, 0.4))),
    ((((0.1, 0.5), (0.2, 0.3), (0.7, 0.2)), ((0.6, 0.1), (0.3, 0.1), (0.1, 0.8))),),
)


@pytest.mark.parametrize(
    "variable",
    [
        Held(FadingSum(Measure(after(1), 0.0, 10.0, 5.0), 0.8, reset=Is(ACTION, 1))),
        Held(Delay(Is(after(0), 1), 3)),
        Own(tuple(FadingSum(Is(ACTION, action), 0.5) for action in range(2))),
        Held(Tally(Coded(after(0)), Coded(after(0)), ((0, 0), (1, 1), (2, 2)))),
        Held(BELIEF, 1),
    ],
)
def test_an_earlier_number_is_the_same_in_other_codes(variable):
    steps = steps_of(with_more())
    values = Panel(steps).value(Recoder(WORDS, steps).variable(variable))
    assert on_shared_episodes(steps, values) == pytest.approx(Panel(STEPS).value(variable).tolist())


def test_a_part_that_reads_an_absent_column_does_not_fit():
    with pytest.raises(Misfit):
        Recoder(WORDS, steps_of(read(observation=["heat"]))).component(TABLE)
