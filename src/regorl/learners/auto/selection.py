"""Choosing which features each target depends on, by hill climbing on the score."""

from collections.abc import Callable, Iterator
from functools import partial

from regorl.learners.auto.score import Scorer
from regorl.memory.component import Component
from regorl.memory.events import ACTION, before
from regorl.world.structure import Dependencies, Feature, components_of, without

MOST_FEATURES = 6  # of one target; the mixture's work doubles with each
NOTICEABLE = 0.01  # nats

type Features = tuple[Feature, ...]
type Fits = Callable[[Dependencies], bool]  # whether a model stays within its bounds


def no_memory(scorer: Scorer) -> Dependencies:
    """The best dependencies on the observation and the action alone."""
    few = tuple(map(before, scorer.columns)) if len(scorer.columns) <= 2 else ()
    return settle(scorer, dict.fromkeys(scorer.outcomes, (*few, ACTION)))


def extend(
    scorer: Scorer, dependencies: Dependencies, component: Component, fields: tuple[int, ...]
) -> Dependencies:
    """Offer a component to each target, and drop the components that it makes useless."""
    extended = {
        target: max(
            [features, *placings(scorer, target, features, component, fields)],
            key=partial(scorer.fit, target),
        )
        for target, features in dependencies.items()
    }
    return pruned(scorer, extended) if extended != dependencies else extended


def placings(
    scorer: Scorer, target: int, features: Features, component: Component, fields: tuple[int, ...]
) -> Iterator[Features]:
    """Ways to put a component last: alone, with `fields` that it may need, or in another's place."""
    if component in features:
        return
    wider = (
        *features,
        *(field for field in fields if field not in features and field in scorer.inputs(target)),
    )
    # Where the action matters only with the component, splitting on it any earlier wastes data.
    late = (*(feature for feature in wider if feature != ACTION), ACTION)
    for rest in dict.fromkeys([features, late, *_drops(late)]):
        if len(rest) < MOST_FEATURES:
            yield (*rest, component)


def settle(scorer: Scorer, dependencies: Dependencies) -> Dependencies:
    """Add, drop and reorder features while the score rises."""
    best = dependencies
    for target in best:
        score = partial(_score_of, scorer, target, components_of(best | {target: ()}))
        while True:
            rival = max(_edits(scorer, best, target), key=score, default=best[target])
            if not score(rival) > score(best[target]) + NOTICEABLE:
                break
            best = best | {target: rival}
    return pruned(scorer, best)


def _score_of(scorer: Scorer, target: int, paid: list[Component], features: Features) -> float:
    """One target's part of the score, given the components that the others have `paid` for."""
    own = (part for part in components_of({target: features}) if part not in paid)
    return scorer.fit(target, features) - sum(map(scorer.cost, own))


def pruned(scorer: Scorer, dependencies: Dependencies) -> Dependencies:
    for component in components_of(dependencies):
        dependencies = max(dependencies, without(dependencies, component), key=scorer.score)
    return dependencies


def _drops(features: Features) -> Iterator[Features]:
    # The action stays: even a faint effect of it decides the policy.
    return (features[:i] + features[i + 1 :] for i, feature in enumerate(features) if feature != ACTION)


def _edits(scorer: Scorer, dependencies: Dependencies, target: int) -> Iterator[Features]:
    features = dependencies[target]
    yield from _drops(features)
    for i in range(1, len(features)):
        yield (features[i], *features[:i], *features[i + 1 :])
        yield (*features[: i - 1], *features[i:], features[i - 1])
    if len(features) < MOST_FEATURES:
        offered: list[Feature] = [*scorer.inputs(target), *components_of(dependencies)]
        for feature in offered:
            if feature not in features:
                yield (feature, *features)
                yield (*features, feature)
