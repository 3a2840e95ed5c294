"""What is predicted about a step, and from what.

In order: the reward's class, whether the process ends, and each column of the next observation. Each
target may depend on the memory, the observation, the action and the targets before it.
"""

import numpy as np

from regorl.automaton.product import Component
from regorl.automaton.trace import Steps
from regorl.log.labels import UNKNOWN
from regorl.support.arrays import Ints

END = -1  # a target that is not a field of the event

Feature = int | Component  # a field of the event, or a component's value
Dependencies = dict[int, tuple[Feature, ...]]  # each target's features, in the order of splitting


def components_of(dependencies: Dependencies) -> list[Component]:
    used = (feature for features in dependencies.values() for feature in features)
    return list(dict.fromkeys(feature for feature in used if not isinstance(feature, int)))


def ends(steps: Steps, full_length: int) -> Ints:
    """1 where the process ended, else 0. UNKNOWN at the last possible step, where every episode stops."""
    episodes = steps.episodes
    ended = np.zeros(steps.count, np.int32)
    ended[episodes.offsets[1:] - 1] = np.where(
        episodes.lengths < full_length, episodes.terminated(full_length), UNKNOWN
    )
    return ended
