"""Bringing each episode's rows together, in memory or, for a large log, a piece at a time."""

import shutil
import tempfile
import weakref
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from regorl.log.assemble import Coding, assemble, continuing
from regorl.log.episodes import Batch, Episodes
from regorl.log.labels import MISSING
from regorl.log.rows import Parsed
from regorl.log.survey import Part, Survey
from regorl.support.arrays import scramble
from regorl.support.workers import in_parallel

BATCH_ROWS = 130_000  # whose arrays stay in the cache
STRAY_ROWS = 4_000_000  # rows of episodes that span pieces go to scratch files when there are more than this


class Counts(NamedTuple):
    lengths: Counter[int]  # how many episodes have each
    unlogged: int  # episodes without a final observation
    ties: int  # rows with the same step number as the one before, or the same time, action and reward
    gaps: int  # rows whose step number skips some, where most follow evenly
    joins: int  # without a step column, places where an episode resumes in the middle of another file


type Counted = tuple[Batch, Counts]


def in_memory(found: Survey, coding: Coding) -> list[Counted]:
    """Batches that depend only on the rows, not on their order or on how they were split into files."""
    cuts = _even_cuts(part.read() for part in found.parts)
    return _gather(coding, (part.take(coding) for part in found.parts), cuts)


def _even_cuts(parts: Iterable[Parsed]) -> pl.Series:
    """The ids that end batches of equal size."""
    runs = pl.concat(part.runs.select("id", pl.col("length").cast(pl.Int64)) for part in parts).sort("id")
    ends = runs["length"].to_numpy().cumsum()
    count = -(-ends[-1] // BATCH_ROWS)
    return runs["id"][ends.searchsorted(np.arange(1, count) * ends[-1] // count)]


def _gather(coding: Coding, parts: Iterable[Parsed], cuts: pl.Series) -> list[Counted]:
    """The rows are let go as the batches are made."""
    shares = defaultdict(list)
    for part in parts:
        for batch, share in part.split(cuts.search_sorted(part.runs["id"], "left").to_numpy()).items():
            shares[batch].append(share)
    jobs = (pl.concat(share.rows() for share in shares.pop(batch)) for batch in sorted(shares))
    return [(batch, _count(coding, batch)) for batch in in_parallel(partial(assemble, coding), jobs)]


def _count(coding: Coding, batch: Episodes) -> Counts:
    assert batch.origin
    rows, steps, same = batch.origin.rows, batch.origin.steps, continuing(batch.lengths)
    ties = gaps = joins = 0
    if steps is not None:
        tied = (steps[1:] == steps[:-1]) & same
        if steps.dtype.kind == "M" and tied.any():
            tied &= (np.diff(batch.actions) == 0) & (np.diff(batch.rewards) == 0)
        ties = int(np.count_nonzero(tied))
        if steps.dtype.kind == "i" and len(strides := np.diff(steps)[same & ~tied]):
            gaps = int(np.count_nonzero(strides != strides.min()))
            gaps *= 2 * gaps <= len(strides)
    if steps is None and len(coding.files) > 1:
        jumps = np.flatnonzero(same & (np.diff(rows) > 1))
        files = [np.searchsorted(coding.files, rows[at], "right") for at in (jumps, jumps + 1)]
        joins = int(np.count_nonzero(files[0] != files[1]))
    unlogged = int((batch.finals[:, 0] == MISSING).sum())
    lengths, episodes = np.unique_counts(batch.lengths)
    each = Counter(dict(zip(lengths.tolist(), episodes.tolist(), strict=True)))
    return Counts(each, unlogged, ties, gaps, joins)


def streamed(found: Survey, coding: Coding) -> list[Counted]:
    """A batch for each piece, which reads its whole episodes again. The stray rows are gathered once."""
    buckets = -(-sum(part.height or 0 for part in found.parts) // BATCH_ROWS)
    counted: list[Counted] = []
    strays: list[Parsed] = []
    scratch, jobs = None, zip(found.parts, _spanning(found.ids), strict=True)
    for whole, rest in in_parallel(partial(_split, coding), jobs):
        counted += [whole] if whole else []
        strays += [rest] if len(rest.runs) else []
        if sum(len(stray.cells) for stray in strays) > STRAY_ROWS:
            scratch = scratch or _Scratch(buckets)
            scratch.add(strays)
    if scratch is None:
        return counted + (_gather(coding, strays, _even_cuts(strays)) if strays else [])
    if strays:
        scratch.add(strays)
    names = sorted({bucket.name for bucket in scratch.folder.glob("*/*")})
    readers = [partial(scratch.read, coding, name) for name in names]
    return counted + list(zip(readers, in_parallel(partial(_read_and_count, coding), readers), strict=True))


def _spanning(ids: list[pl.Series]) -> Iterator[pl.Series]:
    """For each piece, its episodes that have rows in another. Empties `ids`."""
    merged, episode = pl.merge_sorted([part.to_frame().lazy() for part in ids], "id"), pl.col("id")
    second = (episode == episode.shift()) & episode.ne_missing(episode.shift(2))
    shared = merged.filter(second).collect(engine="streaming").to_series().rechunk()
    del merged
    while ids:
        part = ids.pop(0)
        yield part.filter(shared.search_sorted(part, "left") < shared.search_sorted(part, "right"))


def _by_spanning(coding: Coding, part: Part, spanning: pl.Series) -> tuple[Parsed, Parsed]:
    """A piece's whole episodes, and its stray rows."""
    parsed = part.take(coding)
    stray = parsed.runs["id"].is_in(spanning.implode()).to_numpy()
    return parsed.where(~stray), parsed.where(stray)


def _split(coding: Coding, job: tuple[Part, pl.Series]) -> tuple[Counted | None, Parsed]:
    whole, rest = _by_spanning(coding, *job)
    reader = partial(_read_whole_episodes, coding, *job)
    return (reader, _count(coding, assemble(coding, whole.rows()))) if len(whole.runs) else None, rest


def _read_whole_episodes(coding: Coding, part: Part, spanning: pl.Series) -> Episodes:
    return assemble(coding, _by_spanning(coding, part, spanning)[0].rows())


def _read_and_count(coding: Coding, reader: Callable[[], Episodes]) -> Counts:
    return _count(coding, reader())


class _Scratch:
    """Rows in temporary files, by a hash of their episode. The files go when the last batch does."""

    def __init__(self, buckets: int) -> None:
        self.buckets, self.spills, self.folder = buckets, 0, Path(tempfile.mkdtemp(prefix="regorl-"))
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)

    def add(self, parts: list[Parsed]) -> None:
        """Empties `parts`."""
        rows = pl.concat(parts.pop(0).rows() for _ in range(len(parts)))
        buckets = scramble(rows["id"].to_numpy(), 5) % self.buckets
        files = pl.PartitionBy(self.folder / f"{self.spills:09}", key="bucket", include_key=False)
        rows.with_columns(bucket=buckets).lazy().sink_ipc(files, compression="lz4")
        self.spills += 1

    def read(self, coding: Coding, bucket: str) -> Episodes:
        files = sorted(self.folder.glob(f"*/{bucket}/*"))
        return assemble(coding, pl.scan_ipc(files, glob=False).collect())
