"""The filter of `people.py`, run over a whole log."""

import numpy as np

from regorl.support.arrays import Flags, Floats, Ints
from regorl.support.jit import kernel

LANES = 4  # terms that are filtered side by side, since each one's steps must wait for each other


@kernel
def track(
    fixed: Floats, outcomes: Floats, actions: Ints, opens: Flags, traits: Floats, events: bool, held: Floats
) -> tuple[Floats, Floats, Floats]:
    """Each row's prediction, its Σv, and the filter's gains [2, rows] for the level and the action's effect.

    `fixed` is the prediction for an average person. `traits` is [(level, effect), (variance, persistence)].
    The filter's numbers after each row go into `held` [rows, slots], unless it has no slots.
    """
    predicted, spread, gains = np.empty(len(fixed)), np.empty(len(fixed)), np.empty((2, len(fixed)))
    (level_prior, level_kept), (prior, kept) = traits[0], traits[1]
    choices = max(actions.max() + 1, held.shape[1] // 2 - 1)
    effects, variances = np.zeros(choices), np.zeros(choices)
    level, variance = 0.0, level_prior
    for row, action in enumerate(actions):
        if opens[row]:
            level, variance, effects[:], variances[:] = 0.0, level_prior, 0.0, prior
        mean = predicted[row] = fixed[row] + level + effects[action]
        spread[row], weight = variance + variances[action], 1.0
        if events:
            mean = 1 / (1 + np.exp(-mean))
            weight = mean * (1 - mean)
        share = 1 / (1 + weight * spread[row])
        gains[0, row], gains[1, row] = variance * share * weight, variances[action] * share * weight
        level = level_kept * (level + variance * share * (outcomes[row] - mean))
        effects[action] += variances[action] * share * (outcomes[row] - mean)
        variance = level_prior + level_kept**2 * (variance * (1 - gains[0, row]) - level_prior)
        variances[action] *= 1 - gains[1, row]
        if kept < 1:
            for other in range(len(effects)):
                effects[other] *= kept
                variances[other] = prior + kept**2 * (variances[other] - prior)
        for own in range(held.shape[1] // 2):
            held[row, 2 * own] = effects[own - 1] if own else level
            held[row, 2 * own + 1] = variances[own - 1] if own else variance
    return predicted, spread, gains


@kernel
def innovations(design: Floats, gains: Floats, actions: Ints, opens: Flags, traits: Floats) -> Floats:
    """[terms, rows] Each term, less what the filter would put down to the person (Harvey 1989, §3.4.2)."""
    left, level_kept, kept = np.empty_like(design), traits[0, 1], traits[1, 1]
    levels, effects = np.zeros(LANES), np.zeros((actions.max() + 1, LANES))
    for first in range(0, len(design), LANES):
        for row, action in enumerate(actions):
            if opens[row]:
                levels[:], effects[:] = 0.0, 0.0
            for lane in range(min(LANES, len(design) - first)):
                left[first + lane, row] = new = (
                    design[first + lane, row] - levels[lane] - effects[action, lane]
                )
                levels[lane] = level_kept * (levels[lane] + gains[0, row] * new)
                effects[action, lane] += gains[1, row] * new
            if kept < 1:
                for other in range(len(effects)):
                    for lane in range(LANES):
                        effects[other, lane] *= kept
    return left
