"""The evidence that an outcome depends on one more feature.

A node is a set of rows that agree on some features. Splitting it gives each child a law of its own, drawn
from a Dirichlet centred on the node's frequencies. The Bayes factor is taken given those frequencies, so
that a rare outcome or a large alphabet neither favours a split nor hides one.
"""

from math import exp, lgamma, log
from typing import NamedTuple

import numpy as np

from regorl.support.arrays import Floats, Ints
from regorl.support.jit import in_place, part

# How closely a child follows its parent, in pseudo-counts: nearly deterministic, free, or a mild change.
CONCENTRATIONS = (0.1, 2.0, 20.0)
CHOICES = np.array([3, 1, 1, 1]) / 6  # pseudo-counts for not splitting, and for each concentration
INDIFFERENT = 1e-9  # nats between a node's choices, below which it teaches nothing


class Level(NamedTuple):
    """The rows, grouped by some features into nodes, and by those and the outcome into cells."""

    nodes: Ints  # [rows]
    node_rows: Ints  # [nodes] one row of each
    totals: Floats  # [nodes]
    cells: Ints  # [rows]
    cell_rows: Ints  # [cells]
    counts: Floats  # [cells]


def root(outcomes: Ints, weights: Floats) -> Level:
    zeros = np.zeros_like(outcomes)
    return Level(*_group(zeros, zeros, weights), *_group(zeros, outcomes, weights))


def refine(level: Level, feature: Ints, weights: Floats) -> Level:
    return Level(*_group(level.nodes, feature, weights), *_group(level.cells, feature, weights))


def _group(groups: Ints, values: Ints, weights: Floats) -> tuple[Ints, Ints, Floats]:
    """Number the distinct (group, value) pairs, and add up their weights."""
    numbers, rows, sums = np.empty_like(groups), np.empty_like(groups), np.zeros(len(groups))
    table = np.zeros(2 << len(groups).bit_length(), np.int32)
    found = _hash(groups, values, weights, table, numbers, rows, sums)
    return numbers, rows[:found], sums[:found]


@in_place
def _hash(
    groups: Ints, values: Ints, weights: Floats, table: Ints, numbers: Ints, rows: Ints, sums: Floats
) -> int:
    found, mask = 0, len(table) - 1
    for row in range(len(groups)):
        slot = ((groups[row] * 1_000_003 + values[row]) * 0x2545F4914F6CDD1D >> 32) & mask
        while table[slot] and (
            groups[rows[table[slot] - 1]] != groups[row] or values[rows[table[slot] - 1]] != values[row]
        ):
            slot = (slot + 1) & mask
        if not table[slot]:
            rows[found] = row
            found += 1
            table[slot] = found
        numbers[row] = table[slot] - 1
        sums[numbers[row]] += weights[row]
    return found


@part
def rising(base: float, count: float) -> float:
    """log(base (base + 1) ... (base + count - 1))"""
    if count > 8:
        return lgamma(base + count) - lgamma(base)
    product = 1.0
    for term in range(int(count)):
        product *= base + term
    return log(product)


@part
def pooled(concentration: float, together: float) -> float:
    """The one concentration that spreads a node's counts as widely as its independent children do.

    `together` is the chance that two of the node's rows fall in the same child.
    """
    return (1 + concentration) / max(together, 1e-7) - 1


def bayes_factors(parent: Level, child: Level) -> Floats:
    """[parent nodes, concentrations] The log Bayes factor for splitting each node.

    With DM the Dirichlet-multinomial likelihood, p the node's frequencies and k a concentration, it is

        Σ over children of log DM(child's counts | k p)  -  log DM(node's counts | pooled(k) p).
    """
    factors = np.zeros((len(parent.totals), len(CONCENTRATIONS)))
    _weigh(parent, child, factors, np.zeros((3, len(factors))))
    return factors


@in_place
def _weigh(parent: Level, child: Level, factors: Floats, space: Floats) -> None:
    # The last is the log chance of these children if the feature were idle.
    varied, together, coincidence = space[0], space[1], space[2]
    for cell in range(len(parent.counts)):
        node = parent.nodes[parent.cell_rows[cell]]
        varied[node] += 0 < parent.counts[cell] < parent.totals[node]
    for index in range(len(child.totals)):
        node, size = parent.nodes[child.node_rows[index]], child.totals[index]
        if varied[node]:
            together[node] += size * (size - 1) / (parent.totals[node] * (parent.totals[node] - 1))
    # Cells count for the likelihood and nodes against it, as in a Dirichlet-multinomial.
    for rows, counts, of_child, of_cells in (
        (child.cell_rows, child.counts, 1, 1),
        (child.node_rows, child.totals, 1, 0),
        (parent.cell_rows, parent.counts, 0, 1),
        (parent.node_rows, parent.totals, 0, 0),
    ):
        side = 1 if of_child == of_cells else -1
        for index in range(len(rows)):
            node, count = parent.nodes[rows[index]], counts[index]
            if 0 < together[node] < 1 and count > 0:
                share = parent.counts[parent.cells[rows[index]]] / parent.totals[node] if of_cells else 1.0
                coincidence[node] -= side * rising(1.0, count)
                for kind in range(len(CONCENTRATIONS)):
                    prior = CONCENTRATIONS[kind] if of_child else pooled(CONCENTRATIONS[kind], together[node])
                    factors[node, kind] += side * rising(prior * share, count)
    # No prior can do better than to predict exactly these children, which the approximation may forget.
    for node in range(len(factors)):
        for kind in range(len(CONCENTRATIONS) if 0 < together[node] < 1 else 0):
            factors[node, kind] = min(factors[node, kind], -coincidence[node])


def mix(factors: Floats, owners: Ints, below: Floats, skipped: Floats) -> tuple[Floats, Floats]:
    """Each node's log evidence, and [nodes, concentrations] the posterior probability that it splits.

    As in context-tree weighting (Willems, Shtarkov and Tjalkens, 1995), a node's evidence is a mixture:

        w₀ skipped + Σ over concentrations k of wₖ factorₖ Π over its children of below.

    A feature tends to act alike across a level, so the weights w are learned. They start at CHOICES, and
    each node adds its posterior to them: the quasi-Bayes procedure of Smith and Makov (1978).
    `below` is each child's log evidence, `owners` its node, and `skipped` the node's without this feature.
    """
    evidence, posterior = np.empty_like(skipped), np.empty((len(skipped), len(CHOICES)))
    _mix(factors, np.bincount(owners, below, len(skipped)), skipped, CHOICES.copy(), evidence, posterior)
    return evidence, posterior[:, 1:]


@in_place
def _mix(
    factors: Floats, children: Floats, skipped: Floats, weights: Floats, evidence: Floats, posterior: Floats
) -> None:
    choices, weight = range(len(weights)), 1.0
    for node in range(len(skipped)):
        row, peak, least = posterior[node], -np.inf, np.inf
        for choice in choices:
            row[choice] = children[node] + factors[node, choice - 1] if choice else skipped[node]
            peak, least = max(peak, row[choice]), min(least, row[choice])
        for choice in choices:
            row[choice] = exp(row[choice] - peak)
        total = _dot(weights, row)
        evidence[node] = peak + log(total / weight)
        if peak - least > INDIFFERENT:
            weight += 1
            for choice in choices:
                weights[choice] *= 1 + row[choice] / total
    for node in range(len(skipped)):
        total = _dot(weights, posterior[node])
        for choice in choices:
            posterior[node, choice] *= weights[choice] / total


@part
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for index in range(len(first)):
        total += first[index] * second[index]
    return total
