"""Proposing a belief over hidden stages, by the Baum–Welch algorithm (Rabiner, 1989)."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from regorl.memory.events import ACTION, REWARD
from regorl.memory.follow import forward
from regorl.memory.numbers import Belief
from regorl.memory.numbers.signals import Coded
from regorl.support.arrays import Floats, Ints, as_tuples, distinct
from regorl.support.jit import kernel
from regorl.world.regression.panel import Panel
from regorl.world.regression.terms import Expected, Held, Variable

SIZES = (2, 3, 4, 6)
STARTS, TRIAL_ROUNDS, ROUNDS = 3, 15, 80  # each start gets a trial, and the best goes on
PARAMETER = 1.5  # nats for each chance that the data hold up
FLOOR = 0.02  # a pseudo-count, so that nothing is impossible


class Stages(NamedTuple):
    likelihood: float
    opening: Floats
    moves: Floats  # [actions, stages, stages]
    emissions: list[Floats]  # for each outcome, [actions, codes, stages]
    parameters: int
    mean_times: Floats  # [stages]


def propose_belief(panel: Panel, fields: Sequence[int], seed: int) -> tuple[Belief, float]:
    """The belief about these outcomes that pays best, and its price in nats."""
    outcomes = tuple(Coded.of(panel.steps, field) for field in fields)
    trainer, random = _Trainer(panel, outcomes), np.random.default_rng(seed)
    best = None
    for size in SIZES:
        trials = [trainer.improve(trainer.guess(size, random), TRIAL_ROUNDS) for _ in range(STARTS)]
        found = trainer.improve(max(trials, key=_score), ROUNDS)
        if best and _score(found) < _score(best):
            break
        best = found
    assert best
    order = np.argsort(best.mean_times)
    emissions = tuple(as_tuples(table[..., order]) for table in best.emissions)
    belief = Belief(
        outcomes, as_tuples(best.opening[order]), as_tuples(best.moves[:, order][..., order]), emissions
    )
    return belief, PARAMETER * best.parameters


def variables_on(belief: Belief, panel: Panel) -> Iterator[Variable]:
    """Each stage's chance, and what the model expects of the action: a reward, or a common label."""
    yield from (Held(belief, stage) for stage in range(belief.width))
    for signal, emissions in zip(belief.outcomes, belief.emissions, strict=True):
        chances = np.einsum("aij,ayj->yia", belief.moves, emissions)
        if signal.field == REWARD:
            yield Expected(belief, as_tuples(np.tensordot(panel.steps.rewards.means, chances, 1)))
        else:
            commonest = np.argsort(-chances.mean(axis=(1, 2)))[:4]
            yield from (Expected(belief, as_tuples(chances[code])) for code in commonest)


def _score(stages: Stages) -> float:
    return stages.likelihood - PARAMETER * stages.parameters


class _Trainer:
    """Each episode has a row for its opening, and one for each step."""

    def __init__(self, panel: Panel, outcomes: Sequence[Coded]) -> None:
        steps, self.choices = panel.steps, panel.choices
        firsts = steps.episodes.offsets[:-1]
        self.times = np.insert(panel.times + 1, firsts, 0)
        self.sizes = [steps.sizes[signal.field] for signal in outcomes]
        columns = [np.insert(steps[field], firsts, -1) for field in (ACTION, *(s.field for s in outcomes))]
        self.symbols, examples = distinct(columns, len(self.times))
        self.actions = np.maximum(columns[0], 0).astype(np.int64)
        self.symbol_actions, *self.symbol_codes = (np.maximum(column[examples], -1) for column in columns)

    def guess(self, size: int, random: np.random.Generator) -> Stages:
        """Stages that mostly last, entered in turn."""
        moves = 20 * np.eye(size) + 3 * np.eye(size, k=1) * random.random((self.choices, size, 1)) + 0.1
        emissions = [_shares(random.lognormal(0, 0.5, (self.choices, n, size)), 1) for n in self.sizes]
        return Stages(
            -np.inf,
            _shares(np.geomspace(1, 0.3 ** (size - 1), size), 0),
            _shares(moves, 2),
            emissions,
            0,
            np.zeros(size),
        )

    def improve(self, stages: Stages, rounds: int) -> Stages:
        for _ in range(rounds):
            earlier, stages = stages, self._round(stages)
            if stages.likelihood < earlier.likelihood + 0.05:
                break
        return stages

    def _round(self, stages: Stages) -> Stages:
        fits = np.ones((len(self.symbol_actions), len(stages.opening)))
        for table, codes in zip(stages.emissions, self.symbol_codes, strict=True):
            fits[codes >= 0] *= table[self.symbol_actions, codes][codes >= 0]
        beliefs, chances = forward(
            stages.opening, stages.moves, self.actions, fits.take(self.symbols, 0), self.times
        )
        moved, seen, elapsed = backward(
            stages.moves, self.actions, fits, self.symbols, self.times, beliefs, chances
        )
        emitted = [np.zeros_like(table) for table in stages.emissions]
        for counts, codes in zip(emitted, self.symbol_codes, strict=True):
            np.add.at(counts, (self.symbol_actions[codes >= 0], codes[codes >= 0]), seen[codes >= 0])
        free = sum(
            ((counts > 1).sum(axis) - 1).clip(0).sum()
            for counts, axis in [(moved, 2), *((e, 1) for e in emitted)]
        )
        return Stages(
            float(np.log(chances).sum()),
            _shares(seen[self.symbol_actions < 0].sum(axis=0) + FLOOR, 0),
            _shares(moved + FLOOR + np.eye(len(stages.opening)), 2),
            [_shares(counts + FLOOR + _shares(counts.sum(axis=0) + FLOOR, 0), 1) for counts in emitted],
            int(free),
            elapsed / (seen.sum(axis=0) + FLOOR),
        )


def _shares(counts: Floats, axis: int) -> Floats:
    return counts / counts.sum(axis=axis, keepdims=True)


@kernel
def backward(
    moves: Floats, actions: Ints, fits: Floats, symbols: Ints, times: Ints, beliefs: Floats, chances: Floats
) -> tuple[Floats, Floats, Floats]:
    """Expected counts: of each move, of each stage with each symbol, and of the time at each stage."""
    size = moves.shape[1]
    moved, seen, elapsed = np.zeros(moves.shape), np.zeros(fits.shape), np.zeros(size)
    later, weighted = np.ones(size), np.ones(size)
    for row in range(len(times) - 1, -1, -1):
        for stage in range(size):
            seen[symbols[row], stage] += beliefs[row, stage] * later[stage]
            elapsed[stage] += beliefs[row, stage] * later[stage] * times[row]
            weighted[stage] = later[stage] * fits[symbols[row], stage] / chances[row]
        for earlier in range(size):
            later[earlier] = 0.0 if times[row] else 1.0
            for stage in range(size if times[row] else 0):
                share = moves[actions[row], earlier, stage] * weighted[stage]
                moved[actions[row], earlier, stage] += beliefs[row - 1, earlier] * share
                later[earlier] += share
    return moved, seen, elapsed
