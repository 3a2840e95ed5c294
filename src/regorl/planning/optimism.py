"""An index policy for finding out what suits a person (Brezzi and Lai, 2002).

    index(a) = r(s, a) + b·(what is still unknown of the action's effect)·min(steps left / (5·actions), 1)

Here b is what one standard deviation of that effect is worth. Trying an action pays over many later steps,
which backward regression sees only through their noise.
"""

from copy import replace

import numpy as np

from regorl.planning.fitted import FittedValues, Stage
from regorl.planning.rollouts import Rollouts
from regorl.support.arrays import as_tuples


def optimistic(values: FittedValues, rollouts: Rollouts) -> FittedValues | None:
    """A rival of `values` on the same features, if actions work differently for different people."""
    world, opening = rollouts.world, rollouts.openings[:, :1]
    bonus = np.zeros_like(values.stages[0].arrays[2])
    for regression, place in world.layout.filters.items():
        if regression.people.effect.variance:
            means = np.arange(place.start + 2, place.stop, 2)
            shift = np.zeros_like(opening)
            shift[means] = np.sqrt(opening[means + 1] * regression.noise)
            worth = np.abs(world.rewards(opening + shift) - world.rewards(opening - shift)) / 2
            bonus[range(world.actions), means + 1] = (worth / opening[means + 1])[:, 0]

    def scaled(stage: Stage) -> Stage:
        left = min((rollouts.settings.horizon - stage.begins - 1) / (5 * world.actions), 1)
        high = tuple(np.maximum(stage.high, opening[:, 0]).tolist())  # or the stage may hide what is unknown
        return replace(stage, high=high, weights=as_tuples(left * bonus))

    return replace(values, stages=tuple(map(scaled, values.stages))) if bonus.any() else None
