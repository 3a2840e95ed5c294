"""Given automata among the trees: where they start, and what the log says of each.

A given part has no description to pay for. One that the log leaves open stays on trust. That is cheap,
because each context of a mixture may still ignore it.
"""

from collections.abc import Iterator, Sequence
from functools import partial

from regorl.learners.auto.bounds import Bounds
from regorl.learners.auto.sample import Sample
from regorl.learners.auto.score import Scorer
from regorl.learners.auto.selection import MOST_FEATURES, Features, Fits, extend, no_memory, settle
from regorl.learners.prior.parts import SUPPORT, Finding, Verdict
from regorl.memory.component import Component
from regorl.memory.events import ACTION, REWARD, before
from regorl.support.arrays import distinct
from regorl.world.structure import Dependencies, Feature, components_of, relevant, watched_columns, without

type Verdicts = dict[Component, Verdict]


def seeded(plain: Dependencies, parts: Sequence[Component], scorer: Scorer, fits: Fits) -> Dependencies:
    """The start of the search."""
    admitted = components_of(_trusting(plain, parts, scorer, fits))
    found = _together(plain, admitted, scorer) if admitted else plain
    return found if fits(found) else plain


def restored(
    found: Dependencies, start: Dependencies, scorer: Scorer, bounds: Bounds
) -> tuple[Dependencies, Verdicts]:
    """With the given parts that the search has no use for, and the verdicts on those that stay out."""
    out = {
        part: Verdict(Finding.REPLACED, evidence)
        for part in components_of(start)
        if part not in components_of(found) and (evidence := _evidence(start, part, scorer)) >= SUPPORT
    }
    parts = [part for part in bounds.sample.given if part not in out]
    found = _trusting(found, parts, scorer, bounds.admits)
    for part in parts:
        if part not in components_of(relevant(found, set(bounds.watched(found)))):
            finding = Finding.ASIDE if part in components_of(found) else Finding.TOO_LARGE
            out[part] = Verdict(Finding.REDUNDANT if _is_redundant(part, found, bounds.sample) else finding)
    return found, out


def weighed(
    found: Dependencies, parts: Sequence[Component], watched: set[int], scorer: Scorer, bounds: Bounds
) -> tuple[Dependencies, Verdicts]:
    """Without the given parts that are of no use. Of two that say the same, the first stays."""
    found, verdicts = _trusting(found, parts, scorer, bounds.admits), {}
    for part in reversed(parts):
        if part not in components_of(found):
            verdicts[part] = Verdict(Finding.TOO_LARGE)
            continue
        verdicts[part] = _verdict(found, part, scorer, bounds.sample)
        if verdicts[part].finding not in (Finding.SUPPORTED, Finding.OPEN):
            found = without(found, part)
            settled = _settled(found, scorer)
            found = settled if watched_columns(settled) <= watched and bounds.admits(settled) else found
    return found, verdicts


def weighed_alone(sample: Sample) -> Verdicts:
    """For a method that keeps every part: each is weighed against the observation and the others."""
    scorer = Scorer(sample.outcomes, sample.values, sample.cost, sample.columns)
    found = _together(no_memory(scorer), sample.given, scorer)
    return {part: _verdict(_appended(found, part, scorer), part, scorer, sample) for part in sample.given}


def _together(plain: Dependencies, parts: Sequence[Component], scorer: Scorer) -> Dependencies:
    """The parts are offered all at once before one by one, since each may be of no use alone."""
    fields = (*map(before, sorted(watched_columns(plain))[:2]), ACTION)

    def options(features: Features) -> Iterator[Features]:
        yield features
        for rest in (features, tuple(dict.fromkeys([*features, *fields]))):
            yield from [(*rest, *parts)] * (len(rest) + len(parts) <= MOST_FEATURES)

    found = {target: max(options(old), key=partial(scorer.fit, target)) for target, old in plain.items()}
    for part in parts:
        found = extend(scorer, found, part, fields)
    return settle(scorer, found)


def _trusting(found: Dependencies, parts: Sequence[Component], scorer: Scorer, fits: Fits) -> Dependencies:
    for part in parts:
        if part not in components_of(found) and fits(wider := _appended(found, part, scorer)):
            found = wider
    return found


def _appended(found: Dependencies, part: Component, scorer: Scorer) -> Dependencies:
    """If the part is not in use, it becomes the last feature of the reward and of each target that varies."""
    if part in components_of(found):
        return found
    roomy = (t for t in found if (scorer.varies[t] or t == REWARD) and len(found[t]) < MOST_FEATURES)
    return found | {target: (*found[target], part) for target in roomy}


def _settled(found: Dependencies, scorer: Scorer) -> Dependencies:
    """Columns may take over from a part that was dropped. The components that remain all stay."""
    settled = settle(scorer, found)
    for part in components_of(found):
        settled = _appended(settled, part, scorer)
    return settled


def _verdict(found: Dependencies, part: Component, scorer: Scorer, sample: Sample) -> Verdict:
    if _is_redundant(part, found, sample):
        return Verdict(Finding.REDUNDANT)
    return Verdict.of(_evidence(found, part, scorer), sample.steps)


def _evidence(found: Dependencies, part: Component, scorer: Scorer) -> float:
    """The score that is lost without the part, once columns have taken over what they can."""
    return scorer.score(found) - scorer.score(_settled(without(found, part), scorer))


def _is_redundant(part: Component, found: Dependencies, sample: Sample) -> bool:
    """Whether it never changes, or only repeats one column or one other component."""
    others: list[Feature] = [*map(before, sample.columns), *components_of(without(found, part))]
    own, count = sample.values(part), sample.steps.count

    def adds(known: list[Feature]) -> bool:
        values = list(map(sample.values, known))
        return len(distinct([*values, own], count)[1]) > len(distinct(values, count)[1])

    return not adds([]) or not all(adds([other]) for other in others)
