"""A mixture's predictions, as sparse matrices whose size follows the data and not the alphabets."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regorl.support.arrays import Flags, Floats, Ints, distinct, offsets_of, ranges, tally
from regorl.support.jit import in_place
from regorl.world.trees.mixture import grow, sources

NEGLIGIBLE = 1e-3  # a share below this is left out


@dataclass(frozen=True)
class Edges:
    """A sparse matrix, sorted by row."""

    rows: Ints
    columns: Ints
    weights: Floats
    height: int

    def __matmul__(self, values: Floats) -> Floats:
        product = np.zeros(self.height)
        assert len(values) >= self._width  # the kernel checks no bounds
        _multiply(self.rows, self.columns, self.weights, np.ascontiguousarray(values, float), product)
        return product

    @cached_property
    def _width(self) -> int:
        return int(self.columns.max(initial=-1)) + 1

    def take(self, rows: Ints) -> Edges:
        lengths = np.bincount(self.rows, minlength=self.height)
        chosen = ranges(offsets_of(lengths)[rows], lengths[rows])
        owners = np.repeat(np.arange(len(rows)), lengths[rows])
        return Edges(owners, self.columns[chosen], self.weights[chosen], len(rows))

    def where(self, kept: Flags) -> Edges:
        return Edges(self.rows[kept], self.columns[kept], self.weights[kept], self.height)

    @staticmethod
    def of(rows: Ints, columns: Ints, weights: Floats, height: int) -> Edges:
        order = np.argsort(rows, kind="stable")
        return Edges(rows[order], columns[order], weights[order], height)


@in_place
def _multiply(rows: Ints, columns: Ints, weights: Floats, values: Floats, product: Floats) -> None:
    for edge in range(len(rows)):
        product[rows[edge]] += weights[edge] * values[columns[edge]]


@dataclass(frozen=True)
class Forecast:
    """Each query's law is a mixture (`shares`) of the outcome frequencies (`laws`) in some nodes."""

    shares: Edges  # [queries, nodes]
    laws: Edges  # [nodes, outcomes]
    sample_sizes: Floats  # [queries] effective: the mean of so many outcomes would be as precise
    means: Floats  # [statistics, queries]

    def chance_of(self, outcomes: Ints) -> Floats:
        """[queries] The probability of each query's given outcome."""
        shares, laws = self.shares, self.laws
        pairs = [
            np.concatenate([laws.rows, shares.columns]),
            np.concatenate([laws.columns, outcomes[shares.rows]]),
        ]
        cells, examples = distinct(pairs, len(pairs[0]))
        chances = tally(cells[: len(laws.rows)], laws.weights, len(examples))
        return tally(shares.rows, shares.weights * chances[cells[len(laws.rows) :]], shares.height)

    def dense(self, outcomes: int) -> Floats:
        """[queries, outcomes]"""
        return np.column_stack([self.shares @ (self.laws @ unit) for unit in np.eye(outcomes)])


def forecast(
    features: Sequence[Ints],
    outcomes: Ints,
    counts: Floats,
    queries: Sequence[Ints],
    asked: int,
    sums: Sequence[Floats] = (),
) -> Forecast:
    """Predict for `asked` queries from counted rows. Each of `sums` gets its mean under the same mixture."""
    row_of, rows = distinct([*features, outcomes], len(outcomes))
    query_of, unique = distinct(queries, asked)
    columns = [np.concatenate([f[rows], q[unique]]) for f, q in zip(features, queries, strict=True)]
    weights, *totals = (tally(row_of, values, len(rows) + len(unique)) for values in (counts, *sums))
    outcomes = np.concatenate([outcomes[rows], np.full(len(unique), outcomes[0])])

    places, variances = len(rows) + np.arange(len(unique)), np.zeros(len(unique))
    shares, laws, means, nodes = [], [], [], 0
    for level, share in sources(grow(columns, outcomes, weights), places, np.ones(len(unique)), variances):
        used, seen = np.flatnonzero(share > NEGLIGIBLE), level.counts > 0
        owners = level.nodes[level.cell_rows[seen]]
        shares.append((used, nodes + level.nodes[places[used]], share[used]))
        laws.append(
            (nodes + owners, outcomes[level.cell_rows[seen]], level.counts[seen] / level.totals[owners])
        )
        means.append([tally(level.nodes, total) / np.maximum(level.totals, 1) for total in totals])
        nodes += len(level.totals)

    query, node, share = map(np.concatenate, zip(*shares, strict=True))
    owner, outcome, frequency = map(np.concatenate, zip(*laws, strict=True))
    mixing = Edges.of(query, node, share / tally(query, share)[query], len(unique)).take(query_of)
    mixed = np.array([mixing @ np.concatenate(parts) for parts in zip(*means, strict=True)])
    return Forecast(mixing, Edges.of(owner, outcome, frequency, nodes), 1 / variances[query_of], mixed)
