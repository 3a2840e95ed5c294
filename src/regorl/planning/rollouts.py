"""Episodes imagined in a world of regressions, from the log's openings."""

from collections.abc import Callable, Iterator

import numpy as np

from regorl.planning.pessimism import Pessimism
from regorl.settings import Settings
from regorl.support.arrays import Flags, Floats, Ints
from regorl.world.regression.panel import Panel
from regorl.world.regression.world import RegressionWorld
from regorl.world.structure import END

# From states [slots, n], the expected rewards and the open actions [actions, n] and the step, to actions [n].
type Decide = Callable[[Floats, Floats, Flags, int], Ints]


class Rollouts:
    def __init__(self, world: RegressionWorld, panel: Panel, settings: Settings, work: float = 1.0) -> None:
        """`work` is the share of the usual number of episodes that plans are made and judged on."""
        self.work = work
        self.world, self.panel, self.settings, self.penalty = world, panel, settings, Pessimism(world, panel)
        self.openings = world.start(panel.steps.openings, len(panel.steps.episodes))

    def run(
        self, decide: Decide, n: int, steps: list[int], seed: int, *, revive: bool = False
    ) -> Iterator[tuple[Floats, Floats, Flags, Ints, Floats]]:
        """At each step: the states, their rewards, the open actions, those taken, and who is still running.

        With one seed every policy meets the same luck. The second half of the episodes mirrors the first.
        With `revive`, an episode that ends goes on as a copy of one that did not.
        """
        world, random = self.world, np.random.default_rng([self.settings.seed, seed])
        states, running = (
            np.tile(self.openings[:, random.integers(self.openings.shape[1], size=n // 2)], 2),
            np.ones(n),
        )
        for step in steps:
            rewards, opened = world.rewards(states), self.open(states, step, n // 2, random)
            actions = decide(states, rewards, opened, step)
            yield states, rewards, opened, actions, running
            luck = random.random((world.dice, n // 2))
            event = world.draw(states, actions, np.concatenate([luck, 1 - luck], axis=1))
            states, running = world.advance(states, event), running * (1 - event[END])
            if revive and 0 < len(ended := np.flatnonzero(event[END])) < n:
                states[:, ended] = states[:, random.choice(np.flatnonzero(event[END] == 0), len(ended))]

    def open(self, states: Floats, step: int, n: int, random: np.random.Generator) -> Flags:
        """The actions that the log tried, and that were open at one of n logged steps of this time."""
        tried, allowed, times = self.world.tried(states), self.panel.steps.episodes.allowed, self.panel.times
        if allowed is None:
            return tried
        rows = random.choice(np.flatnonzero(times == min(step, times.max())), n)
        both = tried & np.tile(allowed[rows].T, states.shape[1] // n)
        return both | (tried & ~both.any(axis=0))
