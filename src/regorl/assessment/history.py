"""Does history matter in a log, and do the learned states hold all of it?"""

import numpy as np

from regorl.assessment.moments import Moments
from regorl.assessment.result import Fit, HistoryCheck
from regorl.automaton.events import ACTION, REWARD, after
from regorl.log.labels import UNKNOWN
from regorl.prediction.forecast import forecast
from regorl.prediction.mixture import summarise
from regorl.support.arrays import Flags, Floats, Ints, distinct

WINDOWS = (1, 2, 3)
FOLDS = 4
CLEAR = 3.0  # standard errors between two held-out likelihoods
DECISIVE = 5.0  # nats of evidence


def check_history(moments: Moments) -> HistoryCheck:
    steps, automaton, now = moments.steps, moments.automaton, moments.before
    parts = zip(automaton.components, moments.states, strict=False)
    memory = distinct([part.value(states[now]) for part, states in parts], steps.count)[0]
    present = [
        (moments.seen(automaton.watched) if automaton.watched else moments.all_seen)[now],
        steps[ACTION],
    ]
    recent = [moments.step_back(back)[now] for back in WINDOWS]
    notions = {"learned memory": [memory], "no memory": []}
    notions |= {f"last {back} step{'s' * (back > 1)}": recent[:back] for back in WINDOWS}

    targets = [(steps[REWARD], present), (moments.ends, [*present, steps[REWARD]])]
    for column in range(moments.episodes.observations.shape[1]):
        if column in automaton.watched or not automaton.watched:
            targets.append(
                (np.where(moments.ends == 1, UNKNOWN, steps[after(column)]), [*present, steps[REWARD]])
            )

    keys, groups = np.unique(moments.episodes.groups, return_inverse=True)
    groups = groups[moments.episode_of]
    folds = (np.arange(len(keys)) % FOLDS)[groups]
    held_out = {
        name: sum(_held_out([*given, *history], outcomes, folds) for outcomes, given in targets)
        for name, history in notions.items()
    }
    gains = [np.bincount(groups, fit - held_out["no memory"]) for fit in held_out.values()]
    matters = any(gain.sum() > CLEAR * np.sqrt(gain @ gain) + DECISIVE for gain in gains)

    def evidence(history: list[Ints]) -> float:
        return sum(_evidence([*given, memory, *history], outcomes) for outcomes, given in targets)

    fits = tuple(Fit(name, float(np.mean(fit))) for name, fit in held_out.items())
    return HistoryCheck(
        fits, bool(matters), max(evidence(recent[:2]), evidence(recent[2:])) > evidence([]) + DECISIVE
    )


def _evidence(features: list[Ints], outcomes: Ints) -> float:
    known = outcomes != UNKNOWN
    return (
        float(summarise([f[known] for f in features], outcomes[known])[0].evidence[0]) if known.any() else 0.0
    )


def _held_out(features: list[Ints], outcomes: Ints, folds: Ints) -> Floats:
    """[steps] The log probability of each outcome, predicted from the other folds."""
    likelihoods = np.zeros(len(outcomes))
    kinds = len(np.unique(outcomes[outcomes != UNKNOWN]))
    for fold in range(FOLDS if kinds > 1 else 0):
        asked: Flags = (folds == fold) & (outcomes != UNKNOWN)
        taught: Flags = (folds != fold) & (outcomes != UNKNOWN)
        if asked.any() and taught.any():
            known, queries = ([feature[rows] for feature in features] for rows in (taught, asked))
            predicted = forecast(known, outcomes[taught], np.ones(taught.sum()), queries, int(asked.sum()))
            novel = np.minimum(predicted.doubt / 2, 0.5)  # the chance of an outcome not seen in this context
            likelihoods[asked] = np.log((1 - novel) * predicted.chance_of(outcomes[asked]) + novel / kinds)
    return likelihoods
