"""Planning by backward regression on simulated steps (fitted value iteration; Munos and Szepesvári, 2008).

    wₐ·φ(s)  is fitted to  γ·(1 − ends(s, a))·maxₐ′ Q(s′, a′) − penalty(s, a)

All actions meet the same luck, and their differences are fitted apart from their mean, so whatever no
action moves cancels. Steps far from the end share a stage, which bounds the work.
"""

from copy import replace
from itertools import pairwise

import numpy as np

from regorl.planning.fitted import FittedValues, Stage, features
from regorl.planning.numeric import best_open
from regorl.planning.ridge import Ridge
from regorl.planning.rollouts import Rollouts
from regorl.support.arrays import Flags, Floats, Ints, as_tuples
from regorl.world.regression.world import RegressionWorld

STAGES = 15
HINGES = 64
WORK = (3_000, 6_000)  # states times actions in a stage, in each round; two actions count as three
LONGEST = 30  # steps of a stage that are simulated or backed up; by then the values have settled
EXPLORATION = 0.5  # the most that a simulated episode strays from the last round's policy


def plan_backward(rollouts: Rollouts) -> FittedValues:
    """The first round simulates all sorts of behaviour, and the second stays near the first's policy."""
    planner, world = _Planner(rollouts), rollouts.world
    sizes = [2 * max(work // max(world.actions, 3) // 2, 100) for work in WORK]
    if world.layout.size + world.actions > sizes[-1]:  # more features than states to fit them to
        return _myopic(world, rollouts.settings.horizon)
    values = None
    for size in sizes:
        values = planner.solve(planner.visit(values, 2 * max(int(size * rollouts.work) // 2, 100)))
    assert values
    return replace(values, stages=tuple(s for s in values.stages if s.begins < rollouts.settings.horizon))


def _myopic(world: RegressionWorld, horizon: int) -> FittedValues:
    """Values that are the expected rewards alone."""
    slots = (0.0,) * world.layout.size
    weights = ((*slots, *(0.0,) * (world.actions + 1)),) * world.actions
    return FittedValues((), tuple(Stage(stage.start, slots, slots, weights) for stage in stages_of(horizon)))


def stages_of(horizon: int) -> list[range]:
    left = np.geomspace(1, horizon, STAGES).round() if horizon > STAGES else np.arange(horizon) + 1
    return [range(*ends) for ends in pairwise([*np.unique(horizon - left).astype(int).tolist(), horizon])]


class _Planner:
    def __init__(self, rollouts: Rollouts) -> None:
        self.rollouts, self.world, self.settings = rollouts, rollouts.world, rollouts.settings
        # Where no time limit shows, nothing may be staked on the process stopping at the horizon.
        horizon = self.settings.horizon * (2 if self.settings.open_ended else 1)
        self.random, self.stages = np.random.default_rng(self.settings.seed), stages_of(horizon)

    def visit(self, values: FittedValues | None, n: int) -> list[Floats]:
        """For each stage, n states that episodes reach in it."""
        random, pools = self.random, []
        leanings, strays = random.dirichlet(np.ones(self.world.actions), n).T, EXPLORATION * random.random(n)

        def decide(states: Floats, rewards: Floats, opened: Flags, step: int) -> Ints:
            drawn = best_open(leanings / random.exponential(size=leanings.shape), opened)
            if not values:
                return drawn
            return np.where(
                random.random(n) < strays, drawn, best_open(values(states, rewards, step), opened)
            )

        steps = [step for stage in self.stages for step in stage[:LONGEST]]
        run = self.rollouts.run(decide, n, steps, n, revive=True)
        for stage in self.stages:
            shares = np.array_split(random.permutation(n), len(stage[:LONGEST]))
            pools.append(np.hstack([next(run)[0][:, kept] for kept in shares]))
        return pools

    def solve(self, pools: list[Floats]) -> FittedValues:
        world, directions, solved = self.world, self._directions(np.hstack(pools)), list[Stage]()
        for stage, states in zip(self.stages[::-1], pools[::-1], strict=True):
            rewards, n = world.rewards(states), states.shape[1]
            ridge = Ridge(features(directions, states, rewards), len(directions))
            penalty = self.rollouts.penalty(
                np.tile(states, world.actions), np.arange(world.actions).repeat(n)
            )
            following, shares = world.successors(states, self.random.random((world.dice, n)))
            shares, paid = (
                self.settings.discount * (1 - world.endings(states))[:, None] * shares,
                world.rewards(following),
            )
            offered = np.where(self.rollouts.open(following, stage.stop, n, self.random), paid, -np.inf)

            low, high, future = states.min(axis=1), states.max(axis=1), np.zeros(len(paid.T))
            if solved:
                *bounds, weights = solved[0].arrays
                future = _best(weights @ features(directions, following.T.clip(*bounds).T, paid), offered)
            basis = features(directions, following.T.clip(low, high).T, paid) if len(stage) > 1 else None
            for left in reversed(range(len(stage[:LONGEST]))):
                targets = (future.reshape(shares.shape) * shares).sum(axis=1) - penalty.reshape(-1, n)
                mean = targets.mean(axis=0, keepdims=True)
                weights = ridge.fit(mean) + ridge.fit(targets - mean)
                if left and basis is not None:
                    # A regression that feeds on itself can diverge, unless it stays within its targets.
                    later = weights @ basis
                    future = _best(later.clip(targets.min(), targets.max(), out=later), offered)
            solved.insert(
                0, Stage(stage.start, tuple(low.tolist()), tuple(high.tolist()), as_tuples(weights))
            )
        return FittedValues(as_tuples(directions), tuple(solved))

    def _directions(self, states: Floats) -> Floats:
        """Random hinges on up to three slots, each through a visited state (Rahimi and Recht, 2008)."""
        scales, random = states.std(axis=1), self.random
        slots = np.flatnonzero(scales > 1e-9 * np.abs(states).max(axis=1))
        directions = np.zeros((HINGES if len(slots) else 0, len(states)))
        for direction in directions:
            chosen = random.permutation(slots)[: random.integers(1, 4)]
            slopes = random.normal(size=len(chosen))
            direction[chosen] = slopes / np.linalg.norm(slopes) / scales[chosen]
            direction[0] = -direction @ states[:, random.integers(states.shape[1])]
        return directions


def _best(later: Floats, rewards: Floats) -> Floats:
    """[n] The highest total over the actions. It overwrites `later`, which is large if they are many."""
    later += rewards
    return later.max(axis=0)
