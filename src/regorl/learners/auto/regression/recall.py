"""Memory that a grid of decays and lags would miss: a long lag, and a count or a mean for each label."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from regorl.memory.events import ACTION, REWARD, after
from regorl.memory.numbers import Delay, FadingMean, PerLabel, Tally
from regorl.memory.numbers.delay import MAX_BACK
from regorl.memory.numbers.signals import Coded, Flag, Is, Known, Signal
from regorl.world.regression.panel import Panel
from regorl.world.regression.terms import Chosen, Factor, Held, Own, Variable

MOST_CODES = 32  # of a column that is scanned or counted
MOST_COLUMNS = 4
FEWEST_COUNTED = 3  # steps. Over fewer, a tally is only a roundabout way to name a label
MOST_PAIRS = 100  # of a label and an action, that each keep a mean
PEAK = 6.0  # standard deviations by which a lag must stand out from the one before it


def long_lag(panel: Panel, field: int, shortest: int) -> int | None:
    """The `back` of a delay at which the field suddenly tells much more of the reward, given the action.

    Each is judged by the G statistic, standardised by its degrees of freedom.
    """
    steps, codes, scores = panel.steps, panel[field], []
    shape = panel.choices, steps.sizes[REWARD], steps.sizes[field]
    cells = (panel.actions * shape[1] + steps[REWARD]) * shape[2]
    for ago in range(min(MAX_BACK, int(panel.times.max())) if shape[2] <= MOST_CODES else 0):
        earlier = np.roll(codes, ago)
        known = (panel.times >= ago) & (earlier >= 0) & (steps[REWARD] >= 0)
        counts = np.bincount((cells + earlier)[known], minlength=np.prod(shape)).reshape(shape)
        margins = counts.sum(axis=2), counts.sum(axis=1)
        whole, *parts, actions = (
            (n * np.log(n.clip(1))).sum() for n in (counts, *margins, counts.sum(axis=(1, 2)))
        )
        freedom = max(np.prod([((n > 0).sum(axis=1) - 1).clip(0) for n in margins], axis=0).sum(), 1)
        scores.append((2 * (whole + actions - sum(parts)) - freedom) / (2 * freedom) ** 0.5)
    rises = (np.array(scores[1:]) - 2 * np.maximum(scores[:-1], 0))[shortest - 2 :]
    return int(rises.argmax()) + shortest if len(rises) and rises.max() > PEAK else None


def recalled(panel: Panel, field: int, back: int) -> Factor:
    """1 where the action is the one that pays best after the label from that long ago."""
    delay = Delay(Coded.of(panel.steps, field), back, -1.0)
    codes, rewards = (
        panel.read(delay)[0].astype(int),
        np.nan_to_num(panel.rewards - np.nanmean(panel.rewards)),
    )
    paid = np.zeros((panel.choices, panel.steps.sizes[field]))
    np.add.at(paid, (panel.actions[codes >= 0], codes[codes >= 0]), rewards[codes >= 0])
    return matching(Chosen(tuple(paid.argmax(axis=1).astype(float).tolist())), Held(delay))


def per_label(panel: Panel, reward: Signal) -> Iterator[Variable]:
    """What has been paid lately with the label that shows: after the action, and after any."""
    usual = float(reward(panel).mean())
    for (key, labels), decay in product(_few_labels(panel), (0.2, 1.0)):
        if len(labels) * panel.choices <= MOST_PAIRS:
            gates: list[Flag] = [Known(REWARD), *(Is(ACTION, action) for action in range(panel.choices))]
            overall, *each = (PerLabel(FadingMean(reward, decay, g, usual), key, len(labels)) for g in gates)
            yield Held(overall)
            yield Own(tuple(each))


def _few_labels(panel: Panel) -> Sequence[tuple[Coded, Sequence[Any]]]:
    return [
        (Coded.of(panel.steps, after(place)), column.labels)
        for place, column in enumerate(panel.steps.vocabulary.observation)
        if not column.cuts and 1 < len(column.labels) <= MOST_CODES
    ][:MOST_COLUMNS]


def tallies(panel: Panel) -> Iterator[Tally]:
    """For each pair of columns that share labels, and for each column with itself."""
    if panel.times.max() < FEWEST_COUNTED:
        return
    for (counted, own), (asked, others) in product(_few_labels(panel), repeat=2):
        shared = tuple((code, others.index(label)) for code, label in enumerate(own) if label in others)
        if len(shared) > 1:
            yield Tally(counted, asked, shared)


def matching(action: Chosen, held: Held) -> Factor:
    return Factor(((action, 1.0), (held, -1.0)), 0.0, "match")
