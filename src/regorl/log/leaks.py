"""Signs that a log's roles let the answer in: a reward that the action or one column fixes by itself."""

from collections.abc import Iterator

import numpy as np

from regorl.log.episodes import Episodes, Log
from regorl.log.oddities import placeholders
from regorl.log.sample import first_steps
from regorl.support.arrays import Floats, Ints, distinct, tally

STEPS = 5_000  # that are looked at
SPARE_ROWS = 15  # beyond one for each value, since any column with a value for each row fixes all else
UNEXPLAINED = 0.01  # the share of the variance that may be left


def on_first_batch(log: Log) -> Iterator[str]:
    """Notes on placeholders and on leaks. A streamed log's batch is read once for both."""
    first = log.batches[0]
    batch = first if isinstance(first, Episodes) else first()
    yield from placeholders(batch, log.roles.reward)
    batch = first_steps(batch, STEPS)
    rewards, starts = batch.rewards, batch.offsets[:-1]
    if _fixes(batch.times, rewards):  # then so does whatever marks the step, such as a stage's own actions
        return
    exactly, signs = _fixes(batch.actions, rewards), np.sign(rewards)
    if exactly or (_fixes(batch.actions, signs) and not _fixes(batch.times, signs)):
        what = "the reward" if exactly else "whether there is a reward"
        yield (
            f"The action alone fixes {what}. If some actions are events that you do not choose, such as a "
            "payment, advice to take them is empty: name your own with --decisions, and those that pay with "
            "--outcomes."
        )
        return
    returns = np.add.reduceat(rewards, starts)
    seen = np.hstack([batch.observations, batch.contexts.repeat(batch.lengths, axis=0)])
    for index, column in enumerate(log.vocabulary.columns):
        codes, numbers = seen[:, index], batch.numbers(index)
        for what, rows, paid in (("reward", slice(None), rewards), ("episode's return", starts, returns)):
            if _fixes(codes[rows], paid) or _follows(numbers[rows], paid):
                yield (
                    f"Column {column.name!r} gives away the {what}, whatever is done. If it is only known "
                    "afterwards, leave it out, or pass it as --next-observation."
                )
                break


def _fixes(codes: Ints, paid: Floats) -> bool:
    codes, paid = codes[~np.isnan(paid)], paid[~np.isnan(paid)]
    groups, examples = distinct([codes], len(codes))
    if (spare := len(paid) - len(examples)) < SPARE_ROWS:
        return False
    paid, sizes = _scaled(paid), np.bincount(groups)
    errors, repeated = paid - (tally(groups, paid) / sizes)[groups], paid[sizes[groups] > 1]
    return bool(np.ptp(repeated) and np.square(errors).sum() / spare < UNEXPLAINED * repeated.var())


def _follows(numbers: Floats, paid: Floats) -> bool:
    known = np.isfinite(numbers) & ~np.isnan(paid)
    if known.sum() <= SPARE_ROWS:
        return False
    numbers, paid = _scaled(numbers[known]), _scaled(paid[known])
    covariance = np.mean((numbers - numbers.mean()) * (paid - paid.mean()))
    return bool(
        np.ptp(numbers) and np.ptp(paid) and covariance**2 > (1 - UNEXPLAINED) * numbers.var() * paid.var()
    )


def _scaled(values: Floats) -> Floats:
    """So that squares stay finite."""
    return values / (np.abs(values).max() or 1)
