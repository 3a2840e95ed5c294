"""Weighing what a sample suggested on the counts of the whole log."""

from typing import Any

from regorl.learners.auto.bounds import Bounds
from regorl.learners.auto.near import near_misses
from regorl.learners.auto.proposing.proposer import Proposer
from regorl.learners.auto.score import SCORING_WORK, Scorer
from regorl.learners.auto.selection import extend, pruned, settle
from regorl.memory.automaton import Automaton
from regorl.memory.events import ACTION, before
from regorl.world.counting import Counter
from regorl.world.structure import Dependencies, components_of, without
from regorl.world.transitions import Transitions

SPARE_SIZE = 256  # states of a near miss that is cheap to count


def confirm(
    found: Dependencies, watched: tuple[int, ...], count: Counter, proposer: Proposer, bounds: Bounds
) -> tuple[Dependencies, Scorer]:
    """What holds on the whole log, and the scorer on its counts."""
    sample = proposer.sample
    # What nearly pays on a sample may well pay on the whole log.
    spare = [part for part, _ in near_misses(proposer, bounds, found) if part.size <= SPARE_SIZE][:1]

    def counted_with(parts: Any) -> Transitions:
        return count(Automaton(tuple(parts), watched, sample.steps.rewards))

    counted = counted_with([*components_of(found), *spare])
    outcomes = {target: codes for target, codes in counted.fields.items() if target != ACTION}
    scorer = Scorer(outcomes, counted.values, sample.cost, list(watched), counted.counts)
    for part in spare:
        found = extend(scorer, found, part, (ACTION, *map(before, watched)))
    found = pruned(scorer, found)
    scorer.score(found)  # outside the budget, so that there is always a score to beat
    with scorer.within(SCORING_WORK):
        found = settle(scorer, found)

    # The whole log shows more states than the sample did.
    while (parts := components_of(found)) and counted_with(parts).state_count > bounds.max_states:
        found = max((without(found, part) for part in parts), key=scorer.score)
    return found, scorer
