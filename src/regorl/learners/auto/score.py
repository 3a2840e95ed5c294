"""The score of some dependencies, a two-part description length with its sign reversed (Rissanen, 1978):

    Σ over targets of log [P(outcomes | features) / P(outcomes)]  -  Σ over components of their cost.

P is the marginal likelihood of the mixture in `world.trees`.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf, log

import numpy as np

from regorl.log.labels import MISSING
from regorl.memory.component import Component
from regorl.memory.events import ACTION, REWARD, after, before, column_of
from regorl.support.arrays import Floats, Ints
from regorl.world.structure import Dependencies, Feature, components_of
from regorl.world.trees.mixture import Tree, summarise

NAMING = 2  # times the log of the number of columns: the cost of using one
IDLE = 0.1  # nats for a feature of a target that never varies, so that it is dropped
SCORING_WORK = 1e9  # nanoseconds, estimated from sizes: the usual budget of one search
NANOSECONDS = (3, 6_000, 30)  # for a row of a column, a level of the mixture, and a node of a level


@dataclass(eq=False)
class Scorer:
    """Scores dependencies on fixed rows, and remembers what it has worked out.

    Its work is counted against `budget`, in nanoseconds estimated from sizes. Once that is spent,
    whatever it has not yet scored gets -inf, which ends any search.
    """

    outcomes: dict[int, Ints]
    values: Callable[[Feature], Ints]
    cost: Callable[[Component], float]
    columns: list[int]
    counts: Floats | None = None  # of each row; by default 1
    budget: float = inf

    def __post_init__(self) -> None:
        self.rows = {target: np.flatnonzero(codes != MISSING) for target, codes in self.outcomes.items()}
        self.varies = {t: len(rows) and np.ptp(self.outcomes[t][rows]) > 0 for t, rows in self.rows.items()}
        self._known: dict[tuple[int, tuple[Feature, ...]], float] = {}

    @contextmanager
    def within(self, budget: float) -> Iterator[None]:
        self.budget = budget
        yield
        self.budget = inf

    def score(self, dependencies: Dependencies) -> float:
        fit = sum(self.fit(target, features) for target, features in dependencies.items())
        return fit - sum(map(self.cost, components_of(dependencies)))

    def fit(self, target: int, features: tuple[Feature, ...]) -> float:
        """The log Bayes factor for the features against none."""
        if not self.varies[target]:
            return -IDLE * len(features)
        if (target, features) not in self._known:
            if self.budget <= 0:
                return -inf
            tree, places = self.tree(target, features)
            grouping, mixing = len(places) * (len(features) + 2), 2 ** len(features)
            self.budget -= np.dot(NANOSECONDS, (grouping, mixing, mixing * len(tree.level.nodes)))
            named = sum(isinstance(feature, int) and feature > REWARD for feature in features)
            naming = NAMING * named * log(max(len(self.columns), 1))
            self._known[target, features] = float(tree.evidence[0]) - naming
        return self._known[target, features]

    def tree(self, target: int, features: Iterable[Feature]) -> tuple[Tree, Ints]:
        """The target's mixture, and each row's place in it."""
        return summarise([self.values(feature) for feature in features], self.outcomes[target], self.counts)

    def inputs(self, target: int) -> list[int]:
        """The fields that are known when the target is drawn."""
        earlier = [after(c) for c in self.columns if c < column_of(target) and after(c) in self.outcomes]
        return [*map(before, self.columns), ACTION, *([] if target == REWARD else [REWARD]), *earlier]
