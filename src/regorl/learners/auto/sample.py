"""The steps that the search looks at, and what a component does and costs on them."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from regorl.log.episodes import Episodes
from regorl.log.labels import Vocabulary
from regorl.log.sample import first_steps
from regorl.memory.component import Component
from regorl.memory.events import before, column_of
from regorl.memory.rewards import RewardClasses
from regorl.memory.steps import Steps
from regorl.support.arrays import Ints
from regorl.world.structure import Feature, outcomes

ENTRY = 2.3  # nats, for having one more component of any kind


class Sample:
    """`columns` are those that vary, the `observed` ones first and the contexts after them.

    The `given` components are the user's, and cost nothing. A column that they read counts as varying.
    """

    def __init__(
        self,
        episodes: Episodes,
        vocabulary: Vocabulary,
        rewards: RewardClasses,
        given: Sequence[Component] = (),
    ) -> None:
        self.steps, self.given = Steps(episodes, vocabulary, rewards), given
        self.observed, self.codes = self.steps.observed, self.steps.sizes
        read = {column_of(field) for part in given for field in part.reads}
        self.columns = [c for c in range(len(vocabulary.columns)) if self.codes[before(c)] > 1 or c in read]
        self.outcomes = outcomes(self.steps, [c for c in self.columns if c < self.observed])
        self.values, self.cost = cache(self._values), cache(self._cost)

    def head(self, steps: int) -> Sample:
        """The leading episodes that hold so many steps."""
        own = self.steps
        if steps >= own.count:
            return self
        return Sample(first_steps(own.episodes, steps), own.vocabulary, own.rewards, self.given)

    def states(self, component: Component) -> Ints:
        return component.run(self.steps)[0]

    def _values(self, feature: Feature) -> Ints:
        if isinstance(feature, int):
            return self.steps[feature]
        return feature.value(np.arange(feature.size)).astype(np.int32)[self.states(feature)]

    def _cost(self, component: Component) -> float:
        return 0.0 if component in self.given else ENTRY + component.cost(self.steps)
