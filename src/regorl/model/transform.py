"""The Markov transformation as a table: a log with each row's learned state."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from regorl.automaton.trace import Steps, trace
from regorl.log.episodes import Episodes, Log
from regorl.log.frame import to_frame
from regorl.log.labels import UNKNOWN, Column, Vocabulary
from regorl.log.roles import Roles
from regorl.support.arrays import Ints, distinct

if TYPE_CHECKING:
    from regorl.model.model import Model


def transformed(model: "Model", log: Log) -> Iterator[pl.DataFrame]:
    """One frame for each batch of `log`, which is in the model's codes."""
    return log.map(partial(_with_states, model, log.vocabulary, log.roles))


def state_numbers(model: "Model", episodes: Episodes) -> tuple[Ints, Ints]:
    """`model.number` of the state before each step, and after each."""
    steps = Steps(_as_known(episodes, model.vocabulary), model.automaton.rewards)

    def numbered(positions: list[Ints]) -> Ints:
        rows, examples = distinct(positions, steps.count)
        states = np.array([codes[examples] for codes in positions]).reshape(-1, len(examples)).T.tolist()
        return np.array([model.number(tuple(state)) for state in states], np.int32)[rows]

    now, following = trace(model.automaton, steps)
    return numbered(now), numbered(following)


def _with_states(model: "Model", vocabulary: Vocabulary, roles: Roles, episodes: Episodes) -> pl.DataFrame:
    frame = to_frame(episodes, vocabulary, roles)
    taken = {name.casefold() for name in frame.columns}
    prefix = ""
    while {f"{prefix}state", f"{prefix}next_state"} & taken:
        prefix += "learned_"
    now, following = state_numbers(model, episodes)
    return frame.with_columns(pl.Series(f"{prefix}state", now), pl.Series(f"{prefix}next_state", following))


def _as_known(episodes: Episodes, vocabulary: Vocabulary) -> Episodes:
    """The episodes as an agent would read them: a label that the model lacks is UNKNOWN."""

    def known(codes: Ints, columns: tuple[Column, ...]) -> Ints:
        return np.where(codes < np.array([len(column.labels) for column in columns]), codes, UNKNOWN)

    return replace(
        episodes,
        actions=known(episodes.actions, (vocabulary.action,)),
        observations=known(episodes.observations, vocabulary.observation),
        finals=known(episodes.finals, vocabulary.observation),
        contexts=known(episodes.contexts, vocabulary.context),
    )
