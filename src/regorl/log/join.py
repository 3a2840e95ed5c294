"""Several logs, such as those of different policies, as one."""

from collections.abc import Sequence
from copy import replace
from functools import partial, reduce
from itertools import chain

import numpy as np
import polars as pl

from regorl.errors import RegorlError
from regorl.log import bins
from regorl.log.actions import pooled
from regorl.log.endings import UNSETTLED
from regorl.log.episodes import Episodes, Log
from regorl.log.labels import Column, Vocabulary
from regorl.log.recode import recode, widened
from regorl.log.vocabulary import labelled, texts
from regorl.support.arrays import scramble


def join(logs: Sequence[Log]) -> Log:
    """The episodes of each log stay distinct, and end as they did there. Equal groups are one group."""
    first, width = logs[0], len(logs[0].vocabulary.observation)
    if len(logs) == 1:
        return first
    for log in logs[1:]:
        _check_columns(first.vocabulary, log.vocabulary)
    columns = tuple(_shared(logs, index) for index in range(len(first.vocabulary.columns)))
    action = pooled([log.vocabulary.action for log in logs])
    vocabulary = Vocabulary(action, columns[:width], columns[width:])
    for log in logs:  # a column that is binned in one log may hold blanks or words in another
        vocabulary = widened(log, vocabulary)

    samples = [next(replace(log, batches=log.batches[:1]).read()) for log in logs]
    weighted = [batch.probabilities is not None for batch in samples]
    restricted, longest = any(batch.allowed is not None for batch in samples), max(x.longest for x in logs)
    batches = [
        recode(log, vocabulary)
        .changed(partial(_joined, n, bool(log.roles.group), all(weighted), restricted, longest, action))
        .batches
        for n, log in enumerate(logs)
    ]
    notes = [f"Log {n}: {note}" for n, log in enumerate(logs, 1) for note in log.notes]
    if any(weighted) and not all(weighted):
        notes.append(
            f"Log {weighted.index(False) + 1} has no probability column, so no log's is used. "
            "The logging policy is estimated from the columns and the history."
        )
    unmeasured = any(log.roles.blank_rewards == "unmeasured" for log in logs)
    roles = replace(
        first.roles,
        group=max(log.roles.group for log in logs),
        probability=first.roles.probability if all(weighted) else None,
        blank_rewards="unmeasured" if unmeasured else first.roles.blank_rewards,
    )
    endings = dict.fromkeys(log.endings for log in logs)
    sizes = sum(log.episodes for log in logs), sum(log.steps for log in logs), longest
    ended = UNSETTLED if UNSETTLED in endings else "; ".join(endings)
    return Log(vocabulary, roles, list(chain(*batches)), *sizes, tuple(notes), ended)


def _check_columns(one: Vocabulary, other: Vocabulary) -> None:
    """Columns are matched by position, which a name in two positions would contradict."""
    for role in ("observation", "context"):
        ours, theirs = ([column.name for column in getattr(each, role)] for each in (one, other))
        if len(ours) != len(theirs) or any(a != b and a in theirs for a, b in zip(ours, theirs, strict=True)):
            raise RegorlError(
                f"one log's {role} has the columns {ours}, but another's has {theirs}. "
                "Read each with the same columns, in the same order"
            )


def _shared(logs: Sequence[Log], index: int) -> Column:
    """All the logs' labels, or else their bins. Where those differ, quantiles of all the numbers."""
    columns = [log.vocabulary.columns[index] for log in logs]
    name, cuts = columns[0].name, {column.cuts for column in columns} - {()}
    if not cuts:
        return labelled(name, pl.concat(map(texts, columns)))
    finest = max(cuts, key=len)
    if len(cuts) > 1:
        draws = chain(*(log.map(partial(_draw, index)) for log in logs))
        numbers = reduce(bins.lowest, draws, bins.NO_DRAWS)["value"].to_numpy()
        finest = tuple(bins.quantile_cuts(numbers, len(finest) + 1)) or finest
    return bins.binned(name, finest, blank=False)


def _draw(column: int, batch: Episodes) -> pl.DataFrame:
    return bins.draw(batch.keys.repeat(batch.lengths), batch.numbers(column))


def _joined(
    number: int,
    grouped: bool,
    weighted: bool,
    restricted: bool,
    longest: int,
    action: Column,
    batch: Episodes,
) -> Episodes:
    keys, allowed = scramble(batch.keys, number), batch.allowed
    if restricted and allowed is None:
        allowed = np.ones((len(batch.actions), len(action.labels)), bool)
    return replace(
        batch,
        keys=keys,
        groups=batch.groups if grouped else keys,
        probabilities=batch.probabilities if weighted else None,
        allowed=allowed,
        time_limit=longest,
        origin=None,
    )
