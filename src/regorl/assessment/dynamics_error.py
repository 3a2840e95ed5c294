"""How far each logged step's sequel departs from the world's prediction, in units of return."""

from itertools import starmap

import numpy as np

from regorl.assessment.counterfactual import Replays
from regorl.memory.events import ACTION, REWARD
from regorl.planning.backward import stages_of
from regorl.planning.ridge import Ridge
from regorl.settings import Settings
from regorl.support.arrays import Flags, Floats
from regorl.world.regression.panel import Panel
from regorl.world.regression.world import RegressionWorld
from regorl.world.structure import END


def dynamics_errors(
    world: RegressionWorld,
    panel: Panel,
    states: Floats,
    replays: Replays,
    rewards: Floats,
    settings: Settings,
) -> tuple[Floats, Flags]:
    """[S] γ·(V(s′) − E[V(s′) | s, a]), and where the log shows s′. V is 0 once the process has ended.

    V is the policy's value, linear in the state. What no action moves, and the estimates of the person,
    are the same on both sides, since they cancel in the replays.
    """
    ended, shown = panel.outcome(END)
    goes_on = np.roll(panel.times, -1) > 0
    shown = shown & (goes_on | (ended == 1)) & (panel.times + 1 < settings.horizon)
    moved = (world.steered - {END}) & {field for memory in world.layout.places for field in memory.reads}
    if not shown.any() or (max(moved, default=0) < REWARD and not ended[shown].any()):
        return np.zeros(panel.size), np.zeros(panel.size, bool)

    weights, low, high = _value_function(replays, rewards, settings)
    times, real = (panel.times + 1).clip(max=len(weights) - 1), np.arange(panel.size) + goes_on

    def value(slot: int, held: Floats) -> Floats:
        return weights[:, slot].take(times) * np.clip(held, low[slot], high[slot])

    luck, events = np.random.default_rng(settings.seed).random((world.dice, panel.size)), []
    for each in (luck, 1 - luck, (luck + 0.5) % 1, (0.5 - luck) % 1):
        events.append(event := world.draw(states, panel.actions, each))
        for field in {law.field for law in world.laws[2:]} - world.steered:
            event[field] = event.numbers[field] = np.where(goes_on, panel.outcome(field)[0], event[field])
    met, remembered = np.zeros(panel.size), world.layout.remembered
    expected = np.zeros(panel.size)
    for slot, held in enumerate(states):
        met += (worth := value(slot, held.take(real)))
        if not 0 < slot < remembered:
            expected += worth
    for memory, place in world.layout.places.items():
        draws = events if {*memory.reads} - {ACTION} else events[:1]
        for event in draws:
            following = enumerate(memory.advance(list(states[place]), event), place.start)
            expected += sum(starmap(value, following)) / len(draws)
    stays = 1 - world.ending(states, panel.actions)
    return settings.discount * shown * ((ended == 0) * met - stays * expected), shown


def _value_function(replays: Replays, rewards: Floats, settings: Settings) -> tuple[Floats, Floats, Floats]:
    """[steps, slots] Weights that give the return from each step on, and the range that they hold for."""
    times, states, returns = replays.panel.times, replays.states, rewards.copy()
    order, longest = np.argsort(times, kind="stable"), int(times.max()) + 1
    by_step = np.split(order, np.bincount(times).cumsum()[:-1])
    for rows in by_step[:0:-1]:
        returns[rows - 1] += settings.discount * returns[rows]
    weights = np.zeros((longest + 1, len(states)))
    for stage in stages_of(longest):
        means = [
            (states[:, rows].mean(axis=1), returns[rows].mean()) for rows in by_step[stage.start : stage.stop]
        ]
        centres, levels = map(np.array, zip(*means, strict=True))
        rows = np.concatenate(by_step[stage.start : stage.stop])
        within = times[rows] - stage.start
        centred = states[:, rows] - centres[within].T
        centred[np.abs(centred) < 1e-9 * np.abs(states[:, rows])] = 0
        (slopes,) = Ridge(centred, 0).fit((returns[rows] - levels[within])[None])
        weights[stage.start : stage.stop] = slopes
        weights[stage.start : stage.stop, 0] += levels - centres @ slopes
    return weights, states.min(axis=1), states.max(axis=1)
