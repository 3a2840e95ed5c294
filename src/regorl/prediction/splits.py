"""The evidence that an outcome depends on one more feature.

A node is a set of rows that agree on some features. Splitting it gives each child a law of its own, drawn
from a Dirichlet centred on the node's frequencies. The Bayes factor is taken given those frequencies, so
that a rare outcome or a large alphabet neither favours a split nor hides one.
"""

from math import exp, lgamma, log, log1p
from typing import NamedTuple

import numpy as np

from regorl.support.arrays import Floats, Ints
from regorl.support.jit import kernel

# How closely a child follows its parent, in pseudo-counts: nearly deterministic, free, or a mild change.
CONCENTRATIONS = (0.1, 1.5, 12.0)


class Level(NamedTuple):
    """The rows, grouped by some features into nodes, and by those and the outcome into cells."""

    nodes: Ints  # [rows]
    cells: Ints  # [rows]
    node_rows: Ints  # [nodes] one row of each
    cell_rows: Ints  # [cells]
    totals: Floats  # [nodes]
    counts: Floats  # [cells]


def root(outcomes: Ints, weights: Floats) -> Level:
    nodes, node_rows, totals = _group(np.zeros_like(outcomes), np.zeros_like(outcomes), weights)
    cells, cell_rows, counts = _group(nodes, outcomes, weights)
    return Level(nodes, cells, node_rows, cell_rows, totals, counts)


def refine(level: Level, feature: Ints, weights: Floats) -> Level:
    nodes, node_rows, totals = _group(level.nodes, feature, weights)
    cells, cell_rows, counts = _group(level.cells, feature, weights)
    return Level(nodes, cells, node_rows, cell_rows, totals, counts)


@kernel
def _group(groups: Ints, values: Ints, weights: Floats) -> tuple[Ints, Ints, Floats]:
    """Number the distinct (group, value) pairs through a hash table, and add up their weights."""
    slots = 16
    while slots < 2 * len(groups):
        slots *= 2
    table = np.zeros(slots, np.int64)
    numbers, rows, sums = (
        np.empty(len(groups), np.int64),
        np.empty(len(groups), np.int64),
        np.zeros(len(groups)),
    )
    found = 0
    for row in range(len(groups)):
        slot = ((groups[row] * 1_000_003 + values[row]) * 0x2545F4914F6CDD1D >> 32) & (slots - 1)
        while table[slot] and (
            groups[rows[table[slot] - 1]] != groups[row] or values[rows[table[slot] - 1]] != values[row]
        ):
            slot = (slot + 1) & (slots - 1)
        if not table[slot]:
            rows[found] = row
            found += 1
            table[slot] = found
        numbers[row] = table[slot] - 1
        sums[numbers[row]] += weights[row]
    return numbers, rows[:found], sums[:found]


@kernel
def rising(base: float, count: float) -> float:
    """log(base (base + 1) ... (base + count - 1))"""
    if count > 8:
        return lgamma(base + count) - lgamma(base)
    product = 1.0
    for term in range(int(count)):
        product *= base + term
    return log(product)


@kernel
def pooled(concentration: float, together: float) -> float:
    """The one concentration that spreads a node's counts as widely as its independent children do.

    `together` is the chance that two of the node's rows fall in the same child.
    """
    return (1 + concentration) / max(together, 1e-7) - 1


@kernel
def bayes_factors(parent: Level, child: Level) -> Floats:
    """[parent nodes, concentrations] The log Bayes factor for splitting each node."""
    factors = np.zeros((len(parent.totals), len(CONCENTRATIONS)))
    together = np.zeros(len(parent.totals))
    open_to_split = np.zeros(len(parent.totals), np.bool_)
    for cell, row in enumerate(parent.cell_rows):
        open_to_split[parent.nodes[row]] |= 0 < parent.counts[cell] < parent.totals[parent.nodes[row]]
    for size_index, row in enumerate(child.node_rows):
        node, size = parent.nodes[row], child.totals[size_index]
        if open_to_split[node]:
            together[node] += size * (size - 1) / (parent.totals[node] * (parent.totals[node] - 1))
    for index, concentration in enumerate(CONCENTRATIONS):
        for level, sign in ((child, 1.0), (parent, -1.0)):
            for cell, row in enumerate(level.cell_rows):
                node = parent.nodes[row]
                if open_to_split[node] and level.counts[cell] > 0 and 0 < together[node] < 1:
                    prior = concentration if sign > 0 else pooled(concentration, together[node])
                    share = parent.counts[parent.cells[row]] / parent.totals[node]
                    factors[node, index] += sign * rising(prior * share, level.counts[cell])
            for size_index, row in enumerate(level.node_rows):
                node = parent.nodes[row]
                if open_to_split[node] and 0 < together[node] < 1:
                    prior = concentration if sign > 0 else pooled(concentration, together[node])
                    factors[node, index] -= sign * rising(prior, level.totals[size_index])
    return factors


@kernel
def _log_add(first: float, second: float) -> float:
    return max(first, second) + log1p(exp(-abs(first - second)))


@kernel
def mix(factors: Floats, owners: Ints, below: Floats, skipped: Floats) -> tuple[Floats, Floats]:
    """Each node's evidence, averaged over splitting it and not, and the posterior chance of the split.

    `below` is each child's own evidence, and `owners` its node. The prior chance of a split is shared by
    the level and learned: hardly any node splits, half of them do, or nearly all.
    """
    odds = np.empty(len(skipped))
    for node in range(len(odds)):
        odds[node] = _log_add(_log_add(factors[node, 0], factors[node, 1]), factors[node, 2]) - log(3)
        odds[node] -= skipped[node]
    for child, node in enumerate(owners):
        odds[node] += below[child]
    informative = 0
    for node in range(len(odds)):
        informative += abs(odds[node]) > 1e-9
    rare = 1 / (max(informative, 1) + 1)
    best, best_total, total = 0.5, -np.inf, -np.inf
    for prior in (0.5, rare, 1 - rare):
        gain = 0.0
        for node in range(len(odds)):
            if abs(odds[node]) > 1e-9:
                gain += _log_add(log(1 - prior), log(prior) + odds[node])
        total = _log_add(gain - log(3), total)
        if gain > best_total:
            best, best_total = prior, gain
    evidence, chance = skipped.copy(), np.empty(len(odds))
    for node in range(len(odds)):
        chance[node] = 1 / (1 + (1 - best) / best * exp(-odds[node]))
        if abs(odds[node]) > 1e-9:
            # The nodes share the price of choosing the prior.
            evidence[node] += (
                _log_add(log(1 - best), log(best) + odds[node]) + (total - best_total) / informative
            )
    return evidence, chance
