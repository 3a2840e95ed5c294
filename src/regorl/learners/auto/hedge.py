"""Memory that the score cannot yet justify, but that would change the policy if it were real.

Once a process is known to have memory, a near miss of the search may well be real too. It is kept when
acting on it would gain more if it is real than it would lose if it is not. That favours memory which
settles a close choice, such as where not to look twice, and rejects noise that overturns a clear one.
"""

from collections.abc import Iterator
from functools import partial

from regorl.automaton.product import Component
from regorl.learners.auto.proposals import Proposer
from regorl.learners.auto.selection import placings
from regorl.prediction.targets import Dependencies

TOLERATED = 1.0  # nats of fit that a target may lose to a hedge
MATERIAL = 0.03  # of the policy's gain over the log


def near_misses(proposer: Proposer, best: Dependencies) -> Iterator[tuple[Component, Dependencies]]:
    scorer = proposer.scorer
    for angle, part in proposer.templates(best, discount=0.25):
        hedged = dict(best)
        for target, features in best.items():
            fit = partial(scorer.fit, target)
            placed = max(placings(scorer, target, features, part, angle.fields), key=fit, default=features)
            if fit(placed) > fit(features) - TOLERATED and set(placed) >= set(features) - {1}:
                hedged[target] = placed
        if hedged != best:
            yield part, hedged
