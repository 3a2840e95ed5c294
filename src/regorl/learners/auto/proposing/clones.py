"""A map of a place that shows little, read off a cloned hidden Markov model (George et al., 2021).

Each hidden state always shows one observation, so a step costs clones², however many states there are. The
model is fitted by stepwise EM, as in `hmm`. The beliefs that the log often reaches become the map's states.
"""

from heapq import heappop, heappush
from itertools import count, pairwise, product
from math import log, prod

import numpy as np

from regorl.learners.auto.proposing.hmm import Reals
from regorl.memory.events import ACTION, after, before
from regorl.memory.kinds.map import Map
from regorl.memory.steps import Steps
from regorl.memory.table_cost import TABLE_RATE
from regorl.support.arrays import Floats, Ints
from regorl.support.jit import in_place

CLONES = 40  # of each observation
PASSES, BATCH_STEPS, STEP_SIZE = 50, 1_000, 0.3
BLOCK_STEPS = 6  # in a batch, for each action and pair of observations, or the updates take all the time
FLOOR = 1e-3  # pseudo-counts
LOST = 1e-4  # the chance of being anywhere after a step, so that a wrong guess can be undone
VISITS = 10  # that make a clone a place
MOST_STATES = 500
CLOSE = 0.95  # the Bhattacharyya coefficient above which two beliefs are one state


def search_clones(steps: Steps, column: int, seed: int) -> Map:
    counts = _fit(steps, column, np.random.default_rng(seed))
    actions, kinds = len(counts) - 1, counts.shape[1] - 1
    moves, visits = _normalised(counts), counts.sum(axis=(0, 1, 3))[:kinds]
    anywhere = (visits + FLOOR) / (visits + FLOOR).sum(axis=1, keepdims=True)
    symbols = list(product(range(actions), range(kinds)))
    states = [(seen, np.eye(CLONES)[clone]) for seen, clone in np.argwhere(visits >= VISITS).tolist()]
    places, order = len(states), count()
    # By observation: the numbers of its states, and the roots of their beliefs.
    numbers = [[number for number, state in enumerate(states) if state[0] == seen] for seen in range(kinds)]
    roots = [np.eye(CLONES)[visits[seen] >= VISITS] for seen in range(kinds)]

    def following(seen: int, belief: Floats) -> list[tuple[int, Floats]]:
        """For each symbol, its chance times the next belief."""
        return [(to, belief @ moves[action, seen, to] + LOST * anywhere[to]) for action, to in symbols]

    def nearest(seen: int, belief: Floats) -> tuple[float, int]:
        overlaps = roots[seen] @ np.sqrt(belief / belief.sum())
        return (overlaps.max(), numbers[seen][overlaps.argmax()]) if len(overlaps) else (0.0, 0)

    # The likeliest doubts first, from the start of an episode on.
    openings = [(seen, moves[actions, kinds, seen, 0] + LOST * anywhere[seen]) for seen in range(kinds)]
    waiting = sorted((-mass.sum(), next(order), seen, mass) for seen, mass in openings)
    while waiting and len(states) < MOST_STATES and -waiting[0][0] * len(steps.episodes) > 1:
        *_, seen, mass = heappop(waiting)
        if nearest(seen, mass)[0] < CLOSE:
            numbers[seen].append(len(states))
            states.append((seen, mass / mass.sum()))
            roots[seen] = np.vstack([roots[seen], np.sqrt(states[-1][1])])
            for to, onward in following(seen, mass / actions):
                heappush(waiting, (-onward.sum(), next(order), to, onward))
    return Map(
        (ACTION, after(column)),
        tuple(symbols),
        tuple(tuple(nearest(*each)[1] for each in following(*state)) for state in states),
        tuple(((seen,), nearest(seen, mass)[1]) for seen, mass in openings),
        places,
        TABLE_RATE * int((counts > 1).sum()) * log(places + 1),
    )


def _fit(steps: Steps, column: int, random: np.random.Generator) -> Reals:
    """[actions, seen, seen next, clone, next clone] Expected counts.

    An ending is one more observation, and an episode starts from it by one more action.
    """
    firsts, kinds, start = steps.episodes.offsets[:-1], steps.sizes[before(column)], steps.sizes[ACTION]
    seen = np.insert(
        np.where(steps.ends == 1, kinds, steps[after(column)]), firsts, steps[before(column)][firsts]
    )
    actions, seen = np.insert(steps[ACTION], firsts, start)[seen >= 0], seen[seen >= 0]
    counts = random.random((start + 1, kinds + 1, kinds + 1, CLONES, CLONES), np.float32)
    batch = max(BATCH_STEPS, BLOCK_STEPS * prod(counts.shape[:3]))
    counts *= batch / counts.sum()
    blocks = np.ravel_multi_index(
        (actions, np.where(actions == start, kinds, np.roll(seen, 1)), seen), counts.shape[:3]
    )
    offsets = np.append(np.flatnonzero(actions == start), len(seen))
    edges = np.unique(np.searchsorted(offsets, np.linspace(0, len(seen), len(seen) // batch + 2)))
    batches = [(*ends, 1 - STEP_SIZE) for ends in pairwise(edges)] * PASSES + [(0, edges[-1], 0)] * 5
    for first, last, kept in batches:
        moves = _normalised(counts).reshape(-1, CLONES, CLONES)
        counts *= kept
        _expect(moves, blocks, offsets[first : last + 1], counts.reshape(moves.shape))
    return counts


def _normalised(counts: Reals) -> Reals:
    moves = counts + np.float32(FLOOR / CLONES)
    return moves / moves.sum(axis=(2, 4), keepdims=True)


def _expect(moves: Reals, blocks: Ints, offsets: Ints, counts: Reals) -> None:
    """The forward-backward pass over some episodes, which adds their expected counts."""
    beliefs = np.zeros((np.diff(offsets).max(initial=1) + 1, moves.shape[1]), np.float32)
    beliefs[0, 0] = 1
    _passes(moves, blocks, offsets, counts, beliefs, np.empty_like(beliefs[:, 0]), np.empty_like(beliefs[:2]))


@in_place
def _passes(
    moves: Reals, blocks: Ints, offsets: Ints, counts: Reals, beliefs: Reals, totals: Reals, later: Reals
) -> None:
    size = np.uint64(moves.shape[1])
    for episode in range(len(offsets) - 1):
        start, length = offsets[episode], offsets[episode + 1] - offsets[episode]
        for time in range(length):
            block = moves[blocks[start + time]]
            ahead, total = beliefs[time + 1], np.float32(0)
            for clone in range(size):
                ahead[clone] = 0
            for clone in range(size):
                weight = beliefs[time, clone]
                if weight > 1e-5:
                    for other in range(size):
                        ahead[other] += weight * block[clone, other]
            for clone in range(size):
                total += ahead[clone]
            for clone in range(size):
                ahead[clone] /= total
            totals[time] = total
        for clone in range(size):
            later[length % 2, clone] = 1
        for time in range(length - 1, -1, -1):
            at = blocks[start + time]
            block, counted, behind, ahead = moves[at], counts[at], later[time % 2], later[1 - time % 2]
            for clone in range(size):
                weight, total = beliefs[time, clone] / totals[time], np.float32(0)
                if beliefs[time, clone] > 1e-5:
                    for other in range(size):
                        share = block[clone, other] * ahead[other]
                        counted[clone, other] += weight * share
                        total += share
                behind[clone] = total / totals[time]
