"""The score of a memory on a sample: log marginal likelihood, less the description length."""

from collections.abc import Iterable, Iterator
from functools import cache
from math import log

import numpy as np

from regorl.automaton.events import ACTION, REWARD, after, before, column_of
from regorl.automaton.trace import Steps, run
from regorl.learners.auto.costs import description_length
from regorl.log.labels import UNKNOWN, Vocabulary
from regorl.prediction.mixture import Tree, summarise
from regorl.prediction.targets import END, Dependencies, Feature, components_of, ends
from regorl.support.arrays import Ints

MOST_FEATURES = 7  # of one target; the mixture's work doubles with each


class Scorer:
    """Scores dependencies on fixed steps, and remembers what it has worked out."""

    def __init__(self, steps: Steps, vocabulary: Vocabulary, full_length: int) -> None:
        self.steps, self.full_length = steps, full_length
        self.observed = len(vocabulary.observation)
        self.codes = {ACTION: len(vocabulary.action.labels), REWARD: len(steps.rewards)}
        for column, labels in enumerate(vocabulary.columns):
            self.codes[before(column)] = self.codes[after(column)] = len(labels.labels)
        self.columns = [c for c in range(len(vocabulary.columns)) if self.codes[before(c)] > 1]

        ended = steps.episodes.offsets[1:][steps.episodes.terminated(full_length)] - 1
        self.outcomes = {REWARD: steps[REWARD], END: ends(steps, full_length)}
        for column in range(self.observed):
            self.outcomes[after(column)] = steps[after(column)].copy()
            self.outcomes[after(column)][ended] = UNKNOWN
        self.rows = {target: np.flatnonzero(codes != UNKNOWN) for target, codes in self.outcomes.items()}

        self.values = cache(self._values)
        self.evidence = cache(self._evidence)
        self.cost = cache(self._cost)

    def score(self, dependencies: Dependencies) -> float:
        fit = sum(self.evidence(target, features) for target, features in dependencies.items())
        return fit - sum(map(self.cost, components_of(dependencies)))

    def tree(self, target: int, features: Iterable[Feature]) -> tuple[Tree, Ints]:
        """The target's mixture, and the place in it of each step in `rows[target]`."""
        rows = self.rows[target]
        rows = rows if len(rows) < self.steps.count else slice(None)  # type: ignore[assignment]
        return summarise([self.values(feature)[rows] for feature in features], self.outcomes[target][rows])

    def inputs(self, target: int) -> list[int]:
        """The fields that are known when the target is drawn."""
        earlier = [after(c) for c in self.columns if c < column_of(target)]
        return [*map(before, self.columns), ACTION, *([] if target == REWARD else [REWARD]), *earlier]

    def _values(self, feature: Feature) -> Ints:
        if isinstance(feature, int):
            return self.steps[feature]
        return feature.value(np.arange(feature.size)).astype(np.int32)[run(feature, self.steps)[0]]

    def _evidence(self, target: int, features: tuple[Feature, ...]) -> float:
        if not features or not len(self.rows[target]):
            return 0.0
        # Among many columns, one must be named.
        named = sum(isinstance(feature, int) and feature > REWARD for feature in features)
        return float(self.tree(target, features)[0].evidence[0]) - named * log(max(len(self.columns), 1)) * 2

    def _cost(self, component: Feature) -> float:
        assert not isinstance(component, int)
        return description_length(component, self.steps, self.codes, self.full_length)


def tidy(scorer: Scorer, dependencies: Dependencies, *, thorough: bool) -> Dependencies:
    """Climb by dropping features and components; if `thorough`, also by adding and reordering features."""
    best = dependencies
    while True:
        start = best
        for target in best:
            while True:
                options = _edits(scorer, best, target) if thorough else _drops(best[target])
                rival = max([best, *(best | {target: option} for option in options)], key=scorer.score)
                if scorer.score(rival) <= scorer.score(best) + 0.01:
                    break
                best = rival
        for component in components_of(best):
            best = max(without(best, component), best, key=scorer.score)
        if len(components_of(best)) == len(components_of(start)):
            return best


def without(dependencies: Dependencies, dropped: Feature) -> Dependencies:
    return {target: tuple(f for f in features if f != dropped) for target, features in dependencies.items()}


def extend(
    scorer: Scorer, dependencies: Dependencies, component: Feature, fields: tuple[int, ...]
) -> Dependencies:
    """Offer a component to each target, alone and with `fields`, since it may matter only with them."""
    extended = {}
    for target, features in dependencies.items():
        options = [features]
        if component not in features:
            extra = tuple(
                field for field in fields if field not in features and field in scorer.inputs(target)
            )
            options += [(*features, component), (*features, *extra, component)]
            # A better component makes its neighbour useless, and is hidden by it until that is gone.
            options += [(*rest, component) for rest in _drops((*features, *extra))]
        fitting = (option for option in options if len(option) <= MOST_FEATURES)
        extended[target] = max(fitting, key=lambda option: scorer.evidence(target, option))  # noqa: B023
    return extended


def _drops(features: tuple[Feature, ...]) -> Iterator[tuple[Feature, ...]]:
    # The action stays: even a faint effect of it decides the policy.
    return (features[:i] + features[i + 1 :] for i, feature in enumerate(features) if feature != ACTION)


def _edits(scorer: Scorer, dependencies: Dependencies, target: int) -> Iterator[tuple[Feature, ...]]:
    features = dependencies[target]
    yield from _drops(features)
    for i in range(1, len(features)):
        yield (features[i], *features[:i], *features[i + 1 :])
        yield (*features[: i - 1], *features[i:], features[i - 1])
    if len(features) < MOST_FEATURES:
        for feature in [*scorer.inputs(target), *components_of(dependencies)]:
            if feature not in features:
                yield (feature, *features)
                yield (*features, feature)


def watched_columns(dependencies: Dependencies) -> set[int]:
    """The columns whose current value a target or a component reads."""
    fields = [
        feature for features in dependencies.values() for feature in features if isinstance(feature, int)
    ]
    fields += [field for component in components_of(dependencies) for field in component.reads]
    return {column_of(field) for field in fields if field > REWARD}


def relevant(dependencies: Dependencies, always: set[int]) -> Dependencies:
    """The targets that bear on the return, directly or through others, and those of the `always` columns."""
    targets = {REWARD, END} | set(map(after, always))
    while True:
        kept = {target: features for target, features in dependencies.items() if target in targets}
        needed = set(map(after, watched_columns(kept)))
        if needed <= targets:
            return kept
        targets |= needed
