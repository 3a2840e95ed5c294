"""Episodes as flat arrays, and a log as batches of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from regorl.log.labels import Vocabulary
from regorl.log.roles import Roles
from regorl.support.arrays import Flags, Floats, Ints, offsets_of, ranges
from regorl.support.workers import in_parallel

Result = TypeVar("Result")

# How an episode ended. UNSTATED: the log has no column that says.
UNSTATED, TERMINATED, TRUNCATED = 0, 1, 2

_PER_STEP = ("observations", "actions", "rewards", "probabilities", "allowed")


@dataclass(frozen=True, eq=False)
class Episodes:
    """One batch of E whole episodes with S steps in all. Every episode has at least one step."""

    lengths: Ints  # [E] int64
    observations: Ints  # [S, observation columns] int32, seen before the action
    actions: Ints  # [S] int32
    rewards: Floats  # [S]
    finals: Ints  # [E, observation columns] int32, seen after the last action, or UNKNOWN
    contexts: Ints  # [E, context columns] int32
    endings: Ints  # [E] int8
    keys: NDArray[np.uint64]  # [E] a hash of the episode's id
    groups: NDArray[np.uint64]  # [E] a hash of its group; without groups, its key
    probabilities: Floats | None = None  # [S] the logging policy's probability of the action
    allowed: Flags | None = None  # [S, actions] which actions were open

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def offsets(self) -> Ints:
        """[E + 1] Episode e has the steps from offsets[e] up to offsets[e + 1]."""
        return offsets_of(self.lengths)

    @cached_property
    def times(self) -> Ints:
        """[S] Each step's position in its episode, from 0."""
        return ranges(np.zeros_like(self.lengths), self.lengths)

    def terminated(self, full_length: int) -> Flags:
        """[E] Whether the process itself ended, which an unstated ending means short of `full_length`."""
        return (self.endings == TERMINATED) | ((self.endings == UNSTATED) & (self.lengths < full_length))

    def take(self, chosen: Ints | Flags) -> "Episodes":
        """The chosen episodes, in the order given."""
        steps = ranges(self.offsets[:-1][chosen], self.lengths[chosen])
        arrays = self._arrays().items()
        return Episodes(**{name: array[steps if name in _PER_STEP else chosen] for name, array in arrays})

    @staticmethod
    def join(batches: Sequence["Episodes"]) -> "Episodes":
        names = batches[0]._arrays()
        return Episodes(**{name: np.concatenate([getattr(b, name) for b in batches]) for name in names})

    def _arrays(self) -> dict[str, Any]:
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: array for name, array in arrays.items() if array is not None}


# A batch is in memory, or is a picklable function that reads it.
Batch = Episodes | Callable[[], Episodes]


@dataclass(frozen=True, eq=False, repr=False)
class Log:
    """Logged episodes. Work on a log is a pass over its batches whose results add up."""

    vocabulary: Vocabulary
    roles: Roles
    batches: Sequence[Batch]
    episodes: int
    steps: int
    longest: int

    @staticmethod
    def of(episodes: Episodes, vocabulary: Vocabulary, roles: Roles) -> "Log":
        """A log of one batch."""
        sizes = len(episodes), len(episodes.actions), int(episodes.lengths.max(initial=0))
        return Log(vocabulary, roles, [episodes], *sizes)

    def map(self, function: Callable[[Episodes], Result]) -> Iterator[Result]:
        """One pass: `function` of each batch, in the batches' order."""
        return in_parallel(partial(_on_batch, function), self.batches)

    def __repr__(self) -> str:
        return f"<Log of {self.episodes:,} episodes, {self.steps:,} steps>"


def _on_batch(function: Callable[[Episodes], Result], batch: Batch) -> Result:
    return function(batch if isinstance(batch, Episodes) else batch())
