"""Evaluating a policy by stitching logged steps together.

At each moment the policy's action is looked up among the logged steps with the same context, and the
episode goes on from where one of those led. Contexts are nested: the finest one that has seen the action
is used. The coarsest is the policy's own state, and with it alone this is evaluation in the counted MDP.
"""

from dataclasses import dataclass
from math import pi

import numpy as np

from regorl.assessment.moments import Moments
from regorl.prediction.forecast import Edges
from regorl.support.arrays import Floats, Ints, distinct


@dataclass(frozen=True)
class Task:
    """A policy to evaluate on some moments."""

    moments: Moments
    rewards: Floats  # [steps]
    weights: Floats  # [steps] the inverse of the logged probabilities, or ones
    situations: Ints  # [moments] all that the policy's choice depends on
    actions: Ints  # [horizon, situations]
    discount: float
    guesses: Floats  # [horizon] the return assumed from each step on, where the log has nothing to go by


@dataclass(frozen=True)
class Replay:
    value: float
    influence: Floats  # [steps] how far each logged step moves the value
    lost: Floats  # [horizon] the chance of meeting, at each step, a choice that the log never made
    unseen: float  # the standard error due to outcomes too rare to have been logged
    optimism: float  # how much choosing the best-looking actions on these steps may have added to the value


class Cells:
    """Which logged steps answer for each (place, action). A place is a distinct nest of contexts."""

    def __init__(
        self, contexts: list[Ints], places: Ints, actions: Ints, weights: Floats, counts: Floats, width: int
    ) -> None:
        """`contexts` are [places] each, coarsest first. The other arrays describe the distinct steps."""
        self.lookup = np.full((len(contexts[0]), width), -1, np.int32)
        cells, self.count = [], 0
        for context in contexts:
            cell, examples = distinct([context[places], actions], len(places))
            usable = weights > 0
            table = np.full((context.max() + 1, width), -1, np.int32)
            table[context[places[usable]], actions[usable]] = self.count + cell[usable]
            self.lookup = np.where(table[context] >= 0, table[context], self.lookup)
            cells.append(self.count + cell)
            self.count += len(examples)
        cell, row = np.concatenate(cells), np.tile(np.arange(len(places)), len(contexts))
        # The last cell is empty, and stands for the choices that the log never made.
        totals = np.bincount(cell, weights[row], self.count + 1)
        self.mean = Edges(cell, row, weights[row] / np.maximum(totals[cell], 1e-300), self.count + 1)
        self.spread = Edges(row, cell, self.mean.weights, len(places))
        self.sizes = np.bincount(cell, (counts * (weights > 0))[row], self.count + 1)
        self.own = cells[0]


def replay(task: Task, contexts: list[Ints]) -> Replay:
    moments, horizon = task.moments, len(task.actions)
    places, examples = distinct([contexts[-1], task.situations], moments.count)
    count, situations, contexts = len(examples), task.situations[examples], [c[examples] for c in contexts]
    following = np.where(moments.sequel_known & (moments.ends == 0), places[moments.before + 1], count)
    columns = [places[moments.before], moments.episodes.actions, following, moments.sequel_known]
    row_of, rows = distinct(columns, len(following))
    here, taken, following, known = (column[rows] for column in columns)
    counts, weights = np.bincount(row_of).astype(float), np.bincount(row_of, task.weights)
    rewards, squares = (np.bincount(row_of, task.weights * task.rewards**power) / weights for power in (1, 2))

    # A step whose sequel was not logged can stand in only for the policy's last step.
    width = max(int(taken.max()), int(task.actions.max())) + 1
    early, last = (Cells(contexts, here, taken, weights * usable, counts, width) for usable in (known, True))
    every = np.arange(count)

    def choose(step: int) -> tuple[Cells, Ints]:
        cells = last if step == horizon - 1 else early
        return cells, cells.lookup[every, task.actions[step, situations]]

    values = np.zeros((horizon + 1, count + 1))
    for step in reversed(range(horizon)):
        cells, chosen = choose(step)
        means = cells.mean @ (rewards + task.discount * values[step + 1, following])
        means[-1] = task.guesses[step]
        values[step, :-1] = means[chosen]

    occupancy = np.bincount(places[moments.openings], minlength=count) / len(moments.openings)
    value = occupancy @ values[0, :-1]
    flows, surprises, lost = np.zeros(len(rows)), np.zeros(len(rows)), np.zeros(horizon)
    exposure, optimism, reward_range = np.zeros(early.count + 1), 0.0, np.ptp(task.rewards)
    for step in range(horizon):
        cells, chosen = choose(step)
        mass = np.bincount(chosen % (cells.count + 1), occupancy, cells.count + 1)
        flow, weight, lost[step] = cells.spread @ mass, task.discount**step, mass[-1]
        future = task.discount * values[step + 1, following]
        # Residuals are taken about the coarsest cell, since a fine one may hold a single step.
        means = cells.mean @ (rewards + future)
        flows += weight * flow
        surprises += weight * flow * (future - means[cells.own])
        if len(contexts) == 1:
            exposure += (
                weight
                * mass
                * max(reward_range, np.ptp(future[known], axis=0) if known.any() else 0)
                / (cells.sizes + 1)
            )
            variances = cells.mean @ (squares + future * (2 * rewards + future)) - means**2
            optimism += weight * occupancy @ _winners_curse(cells, chosen, means, variances)
        occupancy = np.bincount(following, flow, count + 1)[:-1]

    sizes = np.maximum(early.sizes[early.own], 2)[row_of]
    influence = (
        task.weights
        / weights[row_of]
        * (flows[row_of] * task.rewards + surprises[row_of])
        * np.sqrt(sizes / (sizes - 1))
    )
    influence[moments.episodes.offsets[:-1]] += (values[0, places[moments.openings]] - value) / len(
        moments.openings
    )
    return Replay(float(value), influence, lost, float(np.linalg.norm(exposure[:-1])), float(optimism))


def _winners_curse(cells: Cells, chosen: Ints, means: Floats, variances: Floats) -> Floats:
    """[places] The expected luck in the chosen action's mean, given how closely its rivals follow it.

    For two tied actions this is the exact E[max] of two normal errors; it fades as the gap grows.
    """
    errors = np.maximum(variances, 0) / np.maximum(cells.sizes - 1, 1)
    spread = np.sqrt(errors[chosen, None] + errors[cells.lookup]) + 1e-12
    gaps = (means[chosen, None] - means[cells.lookup]) / spread
    rivals = (cells.lookup >= 0) & (cells.lookup != chosen[:, None])
    pull = rivals * (2 * errors[chosen, None] / spread) ** 2 * np.exp(-(gaps**2) / 2)
    return np.sqrt(pull.sum(axis=1) / pi)
