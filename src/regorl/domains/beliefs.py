"""What a history tells of the latent state: the belief process, its optimum and its minimal states."""

from dataclasses import dataclass, replace

import numpy as np

from regorl.domains.process import END, Outcomes, OutOfReach, Process
from regorl.domains.values import backwards
from regorl.support.arrays import Floats, Ints, distinct, offsets_of, ranges, scramble

MAX_WORK = 8_000_000  # outcomes followed from all beliefs together, which keeps memory near 1 GiB
_GRID = 2.0**40  # probabilities that round alike on this grid are the same


@dataclass(frozen=True)
class _Beliefs:
    """Laws of the latent state, as entries sorted by belief."""

    beliefs: Ints  # [entries] from 0
    states: Ints  # [entries]
    weights: Floats  # [entries]


def optimum(process: Process, horizon: int, *, sees_rewards: bool = True) -> float:
    """The value of the best policy: dynamic programming on beliefs."""
    beliefs = belief_process(process, horizon, sees_rewards=sees_rewards)
    return backwards(beliefs, horizon, lambda values: values.max(axis=1))


def belief_process(process: Process, depth: int, *, sees_rewards: bool = True) -> Process:
    """The equivalent process whose state is the belief, and so a function of the history.

    Equal beliefs are one state at whatever step they arise. One first reached by action number `depth`
    has no outcomes; if there is none, the result holds for every horizon.
    """
    actions, steps = len(process.actions), process.steps
    numbers: dict[int, int] = {}
    start, new = _condition(process.start, numbers, sees_rewards)
    layers, logging, work = [], [], 0
    for step in range(depth + 1):
        count = int(new.beliefs.max(initial=-1)) + 1
        logging.append(process.logging[new.states[np.searchsorted(new.beliefs, np.arange(count))]])
        if step == depth or not count:
            break
        first = process.offsets[new.states * actions]
        sizes = process.offsets[(new.states + 1) * actions] - first
        if (work := work + sizes.sum()) > MAX_WORK:
            raise OutOfReach(
                f"the exact optimum is out of reach: {len(numbers):,} beliefs within {step} steps; "
                "try a shorter horizon"
            )
        chosen = ranges(first, sizes)
        rows = np.repeat(new.beliefs + len(numbers) - count, sizes) * actions + steps.rows[chosen] % actions
        chances = np.repeat(new.weights, sizes) * steps.probabilities[chosen]
        joint = Outcomes(
            rows, chances, steps.rewards[chosen], steps.observations[chosen], steps.states[chosen]
        )
        layer, new = _condition(joint, numbers, sees_rewards)
        layers.append(vars(layer).values())
    outcomes = Outcomes(*map(np.concatenate, zip(*layers, strict=True)))
    return replace(process, start=start, steps=outcomes, logging=np.concatenate(logging))


def _condition(joint: Outcomes, numbers: dict[int, int], sees_rewards: bool) -> tuple[Outcomes, _Beliefs]:
    """Group each row's outcomes by what the agent sees. Returns them, and the beliefs new to `numbers`."""
    ended = joint.states == END
    paid = [np.unique(joint.rewards, return_inverse=True)[1]] if sees_rewards else []
    signals, shown = distinct([joint.rows, joint.observations, ended.astype(np.int8), *paid], len(ended))
    chances = np.bincount(signals, joint.probabilities).astype(float)
    means = np.bincount(signals, joint.probabilities * joint.rewards) / chances

    entries, examples = distinct([signals, joint.states], len(ended))
    owners, states = signals[examples], joint.states[examples]
    weights = np.bincount(entries, joint.probabilities) / chances[owners]
    prints = _fingerprints(owners, [states, _rounded(weights)], len(shown))

    going = np.flatnonzero(~ended[shown])
    prints, firsts, which = np.unique(prints[going], return_index=True, return_inverse=True)
    known = len(numbers)
    found = np.array([numbers.setdefault(key, len(numbers)) for key in prints.tolist()], np.int64)
    following = np.full(len(shown), END)
    following[going] = found[which]

    fresh, offsets = going[firsts[found >= known]], offsets_of(np.bincount(owners))
    sizes = np.diff(offsets)[fresh]
    kept = ranges(offsets[fresh], sizes)
    rewards = joint.rewards[shown] if sees_rewards else means
    outcomes = Outcomes(joint.rows[shown], chances, rewards, joint.observations[shown], following)
    return outcomes, _Beliefs(np.repeat(np.arange(len(fresh)), sizes), states[kept], weights[kept])


def minimal_states(beliefs: Process) -> Ints:
    """[states] The coarsest classes of a belief process within which every future has the same law."""
    steps = beliefs.steps
    owners, actions = np.divmod(steps.rows, len(beliefs.actions))
    outcome = [actions, steps.observations, _rounded(steps.probabilities), steps.rewards.view(np.int64)]
    classes: Ints = np.zeros(beliefs.size, np.int64)
    while True:
        prints = _fingerprints(owners, [*outcome, np.append(classes, END)[steps.states]], beliefs.size)
        finer, _ = distinct([classes, np.unique(prints, return_inverse=True)[1]], beliefs.size)
        if finer.max() == classes.max():
            return classes
        classes = finer


def told(process: Process, horizon: int) -> Process:
    """The process whose observation is the number of the minimal information state."""
    try:  # beliefs beyond the horizon let states merge across steps
        beliefs = belief_process(process, 2 * horizon + 20)
    except OutOfReach:
        beliefs = belief_process(process, horizon)
    classes = minimal_states(beliefs)
    shown = np.append(classes, classes.max() + 1)  # the end has a number of its own
    start, steps = (replace(part, observations=shown[part.states]) for part in (beliefs.start, beliefs.steps))
    return replace(beliefs, observations=tuple((n,) for n in range(shown[-1] + 1)), start=start, steps=steps)


def _rounded(probabilities: Floats) -> Ints:
    return np.rint(probabilities * _GRID).astype(np.int64)


def _fingerprints(owners: Ints, columns: list[Ints], count: int) -> Ints:
    """[count] A 64-bit hash of the set of rows of `columns` that each owner has."""
    hashes = np.zeros(len(owners), np.uint64)
    for column in columns:
        hashes = scramble(hashes + column.astype(np.uint64), 0)
    sums = np.zeros(count, np.uint64)
    np.add.at(sums, owners, hashes)
    return sums
