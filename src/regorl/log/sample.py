"""Samples of a log that depend on the seed and the episodes' ids, not on their order or their batches."""

from dataclasses import replace
from functools import partial
from weakref import WeakKeyDictionary
from zlib import crc32

import numpy as np

from regorl.log.episodes import Episodes, Log
from regorl.support.arrays import Hashes, draws

KEPT_CELLS = 8_000_000
_KEPT = WeakKeyDictionary[Log, tuple[int, int, Episodes]]()  # a seed, its steps and their episodes


def sample(log: Log, steps: int, seed: int) -> Episodes:
    """Whole episodes of about `steps` steps in all, shuffled, so that each prefix is a sample too."""
    limit, drawn = _limit(log, steps), _at_least(log, steps, seed)
    order = ranks(drawn, seed)
    return drawn.take(np.argsort(order, kind="stable")[: max(1, int((order <= limit).sum()))])


def checksum(episodes: Episodes) -> int:
    """Tells whether two samples hold the same rewards, in the same order."""
    return crc32(np.nan_to_num(episodes.rewards).astype("<f8").tobytes())


def first_steps(episodes: Episodes, steps: int) -> Episodes:
    """The fewest leading episodes that hold `steps` steps."""
    return episodes.take(np.flatnonzero(episodes.offsets[:-1] < steps))


def _limit(log: Log, steps: int) -> int:
    return min(int(steps / log.steps * 2**64), 2**64 - 1)


def _at_least(log: Log, steps: int, seed: int) -> Episodes:
    """Samples under one seed are nested, so one pass over a streamed log can serve the later ones too."""
    kept_seed, kept_steps, kept = _KEPT.get(log, (None, 0, None))
    if kept and kept_seed == seed and steps <= kept_steps:
        return kept
    streamed, ahead = (
        not isinstance(log.batches[0], Episodes),
        KEPT_CELLS // (8 + len(log.vocabulary.columns)),
    )
    limit = _limit(log, max(steps, ahead * streamed))
    drawn = Episodes.join(list(log.map(partial(_below, limit=limit, seed=seed))))
    if streamed and steps <= ahead:
        _KEPT[log] = seed, ahead, drawn
    return drawn


def _below(batch: Episodes, limit: int, seed: int) -> Episodes:
    order = ranks(batch, seed)
    batch, chosen = replace(batch, origin=None), order <= max(limit, int(order.min(initial=2**64 - 1)))
    return batch if chosen.all() else batch.take(chosen)


def ranks(episodes: Episodes, seed: int) -> Hashes:
    """The random number by which each episode enters samples."""
    return draws(episodes.keys, seed, stream=0x5A)
