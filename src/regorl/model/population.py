"""What a simulation needs and no world holds: how episodes open, and the values that go unpredicted."""

from functools import cached_property

import numpy as np
from msgspec import Struct

from regorl.log.episodes import Episodes
from regorl.log.labels import Vocabulary
from regorl.log.sample import first_steps
from regorl.memory.events import ACTION, before
from regorl.memory.steps import Steps
from regorl.planning.numeric import NumericPolicy
from regorl.planning.policy import Policy
from regorl.support.arrays import Floats, Ints
from regorl.world.tabular import Counts

MOST_OPENINGS = 500  # distinct ones
MOST_STEPS = 20_000
BIN_VALUES = 25  # that stand for the numbers in one bin


class Frequencies(Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    """Rows of cells, and how often each occurs. A cell is a code, or in a binned column a number or None."""

    rows: tuple[tuple[float | None, ...], ...]
    counts: tuple[float, ...]

    @staticmethod
    def of(cells: Floats, weights: Floats | None = None) -> Frequencies:
        rows, which = np.unique(np.where(np.isfinite(cells), cells, np.inf), axis=0, return_inverse=True)
        listed = tuple(tuple(cell if cell < np.inf else None for cell in row) for row in rows.tolist())
        return Frequencies(listed, tuple(np.bincount(which, weights).astype(float).tolist()))

    @cached_property
    def cells(self) -> Floats:
        """[rows, columns] None is NaN."""
        return np.array(self.rows, float)

    @cached_property
    def chances(self) -> Floats:
        return np.array(self.counts) / sum(self.counts)

    def draw(self, n: int, random: np.random.Generator) -> Floats:
        """[columns, n]"""
        return random.choice(self.cells, n, p=self.chances).T


class Population(Struct, frozen=True, forbid_unknown_fields=True):
    openings: Frequencies  # of the first observation with the context
    columns: tuple[Frequencies, ...]  # of each observation column, over all steps
    reward_range: tuple[float, float]
    visits: Counts | None  # like a tabular world's, for a numeric policy, by its nearest typical state

    @staticmethod
    def of(episodes: Episodes, vocabulary: Vocabulary, policy: Policy) -> Population:
        """From a shuffled sample of a log in the policy's codes."""
        steps = Steps(first_steps(episodes, MOST_STEPS), vocabulary, policy.automaton.rewards)
        columns = tuple(
            _spread(steps.number(before(own)), steps[before(own)])
            if column.cuts
            else Frequencies.of(steps[before(own)][:, None].astype(float))
            for own, column in enumerate(vocabulary.observation)
        )
        paid = np.append(episodes.rewards, policy.automaton.rewards.means)
        visits = _visits(policy, steps) if isinstance(policy, NumericPolicy) else None
        return Population(
            _openings(episodes, vocabulary), columns, (float(np.nanmin(paid)), float(np.nanmax(paid))), visits
        )


def _openings(episodes: Episodes, vocabulary: Vocabulary) -> Frequencies:
    opened = episodes.take(np.arange(min(len(episodes), MOST_STEPS))).within(1)
    codes = np.hstack([opened.observations, opened.contexts], dtype=float)
    cells = np.column_stack(
        [
            opened.numbers(own) if column.cuts else codes[:, own]
            for own, column in enumerate(vocabulary.columns)
        ]
    )
    found = Frequencies.of(cells)
    return found if len(found.rows) <= MOST_OPENINGS else Frequencies.of(cells[:MOST_OPENINGS])


def _spread(numbers: Floats, codes: Ints) -> Frequencies:
    """Evenly spaced quantiles of each bin, which share its count."""
    ranks, (bins, counts) = (np.arange(BIN_VALUES) + 0.5) / BIN_VALUES, np.unique_counts(codes)
    values = [
        np.sort(numbers[codes == code])[(ranks * n).astype(int)] for code, n in zip(bins, counts, strict=True)
    ]
    return Frequencies.of(np.concatenate(values)[:, None], counts.repeat(BIN_VALUES) / BIN_VALUES)


def _visits(policy: NumericPolicy, steps: Steps) -> Counts:
    allowed = () if steps.episodes.allowed is None else steps.episodes.allowed.T
    numbers = policy.number(policy.trace(steps)[0], steps.count)
    return Counts.of([numbers, steps[ACTION]], [np.ones(steps.count), *allowed])
