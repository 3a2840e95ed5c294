"""Memory that the score cannot yet justify, but cannot rule out either."""

from collections.abc import Iterator
from functools import partial

from regorl.learners.auto.bounds import Bounds
from regorl.learners.auto.proposing.proposer import Base, Proposer
from regorl.learners.auto.score import Scorer
from regorl.learners.auto.selection import placings
from regorl.memory.component import Component
from regorl.memory.events import REWARD
from regorl.memory.kinds.rules import Rules
from regorl.world.structure import Dependencies, components_of, watched_columns

DISCOUNT = 0.25  # on a near miss's description length
SHORTFALL = 3.5  # nats, of a rule list. The best that annealing finds in pure noise misses by 4 to 5


def near_misses(
    proposer: Proposer, bounds: Bounds, found: Dependencies
) -> Iterator[tuple[Component, Dependencies]]:
    """Components that nearly pay, each with the dependencies that use it. Lags and their like come first."""
    scorer, watched = proposer.scorer, set(bounds.watched(found))
    for base, part in [*proposer.templates(found, DISCOUNT), *_rule_lists(proposer, found)]:
        extended = _beside(scorer, found, base, part)
        if extended != found and watched_columns(extended) <= watched and bounds.admits(extended):
            yield part, extended


def _rule_lists(proposer: Proposer, found: Dependencies) -> list[tuple[Base, Component]]:
    """The best that was annealed to stand beside this memory, if it comes close."""
    scorer, used = proposer.scorer, components_of(found)

    shortfalls: dict[tuple[Base, Component], float] = {
        (base, part): scorer.score(found) - scorer.score(_beside(scorer, found, base, part))
        for base, part in proposer.tried
        if isinstance(part, Rules) and part not in used and components_of(dict(base.dependencies)) == used
    }
    close = [proposal for proposal, shortfall in shortfalls.items() if shortfall < SHORTFALL]
    return sorted(close, key=shortfalls.__getitem__)[:1]


def _beside(scorer: Scorer, found: Dependencies, base: Base, part: Component) -> Dependencies:
    """With the part offered to every target, in no other feature's place."""
    extended = dict(found)
    for target in filter(scorer.varies.get, found):
        options = placings(scorer, target, found[target], part, base.fields)
        beside = (option for option in options if {REWARD, *option} >= set(found[target]))
        extended[target] = max(beside, key=partial(scorer.fit, target), default=found[target])
    return extended
