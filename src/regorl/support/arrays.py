"""Array types, and dense codes for the distinct rows of integer columns."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Ints = NDArray[np.integer[Any]]
type Floats = NDArray[np.float64]
type Flags = NDArray[np.bool_]
type Hashes = NDArray[np.uint64]


def distinct(columns: Sequence[Ints], length: int) -> tuple[Ints, Ints]:
    """Number the distinct rows of `columns` in sorted order.

    Returns each row's number, and for each number one row that has it.
    """
    keys: NDArray[Any] = np.zeros(length, np.int16)
    bound, dense = 1, 4 * length + 1024
    for column in columns:
        least = int(column.min(initial=0))
        radix = int(column.max(initial=0)) - least + 1
        if bound * radix > dense and bound > 1:
            keys, examples = _renumber(keys, bound, dense)
            bound = len(examples)
        bound *= radix
        # Narrow keys are several times quicker.
        keys = keys.astype(np.promote_types(keys.dtype, np.min_scalar_type(-bound - 1)), copy=False)
        keys *= radix
        keys += column
        keys -= least
    return _renumber(keys, bound, dense)


def _renumber(keys: NDArray[Any], bound: int, dense: int) -> tuple[NDArray[np.int64], Ints]:
    if bound > 4 * dense:
        _, examples, numbers = np.unique(keys, return_index=True, return_inverse=True)
        return numbers, examples
    keys, rows = keys.astype(np.int64, copy=False), np.full(bound, -1)
    rows[keys] = np.arange(len(keys))
    if len(present := np.flatnonzero(rows >= 0)) == bound:
        return keys, rows
    examples = rows[present]
    rows[present] = np.arange(len(present))
    return rows.take(keys, out=keys, mode="clip"), examples


def spelled(columns: Sequence[Ints], length: int) -> tuple[Ints, list[tuple[int, ...]]]:
    """Like `distinct`, with the distinct rows themselves."""
    numbers, examples = distinct(columns, length)
    return numbers, list(
        map(tuple, as_matrix([column[examples] for column in columns], len(examples)).tolist())
    )


def dot(first: Floats, second: Floats) -> float:
    """The inner product, without BLAS, whose threads are slow to wake and change the rounding."""
    return float(np.einsum("i,i", first, second))


def positions(known: Ints, rows: Ints) -> Ints:
    """Where each of `rows` stands in the matrix `known`, or `len(known)` if it is absent."""
    numbers, examples = distinct(list(np.concatenate([known, rows]).T), len(known) + len(rows))
    places = np.full(len(examples), len(known))
    places[numbers[: len(known)]] = np.arange(len(known))
    return places[numbers[len(known) :]]


def tally(groups: Ints, weights: NDArray[Any], count: int = 0) -> Floats:
    """The sum of each group's weights, for at least `count` groups."""
    return np.bincount(groups, weights, count).astype(float, copy=False)


def sum_by(groups: Ints, rows: NDArray[Any], count: int) -> NDArray[Any]:
    """[count, columns] The sum of each group's rows."""
    sums = np.zeros((count, rows.shape[1]), rows.dtype)
    np.add.at(sums, groups, rows)
    return sums


def as_matrix(columns: Sequence[Ints], length: int) -> Ints:
    """[length, columns], also where there is no column."""
    return np.array(columns, np.int64).reshape(len(columns), length).T


def as_tuples(array: NDArray[Any]) -> Any:
    return tuple(array.tolist()) if array.ndim == 1 else tuple(map(as_tuples, array))


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """The concatenation of `range(start, start + length)` for each pair."""
    return np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())


def offsets_of(lengths: Ints) -> Ints:
    """Where each of several runs starts in their concatenation, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def scramble(keys: Hashes, seed: int) -> Hashes:
    """A seeded hash of each key that is the same on every machine (the SplitMix64 finaliser)."""
    mixed = keys + np.uint64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return mixed ^ (mixed >> np.uint64(31))


def draws(keys: Hashes, seed: int, stream: int) -> Hashes:
    """A random number for each key. The second hash sets a stream apart from every other use of them."""
    return scramble(scramble(keys, seed), stream)


def ascends(values: Sequence[float]) -> bool:
    return all(a < b for a, b in pairwise(values))


def below(codes: Sequence[int], sizes: Sequence[int]) -> bool:
    """Whether there is a code for each size, and each is less than it."""
    return len(codes) == len(sizes) and all(map(int.__lt__, codes, sizes, strict=True))


def entropy(codes: Ints) -> float:
    """Of all the known codes together, in nats."""
    counts = np.bincount(codes[codes >= 0])
    return float(-counts @ np.log(counts.clip(1) / max(counts.sum(), 1)))
