"""What lies behind a replay: how well the log covers the policy, and how well its cells predict."""

import numpy as np

from regorl.assessment.check import check_predictions
from regorl.assessment.overlap import FEWEST, HARDLY, MOST_SHOWN, place_of
from regorl.assessment.result import Check, Overlap
from regorl.assessment.trajectories import Trajectories
from regorl.support.arrays import Floats, Ints, distinct, sum_by, tally
from regorl.world.regression.panel import Panel

CHECKED_STEPS = 100_000  # which show any misfit that is large enough to fail


def overlap_of(log: Trajectories, visits: Floats) -> tuple[Overlap, ...]:
    """`visits` is [situations, actions + 1]: the policy's expected steps in an episode."""
    states, actions = log.state[log.before], log.actions
    count = int(log.state.max()) + 1
    advised = sum_by(log.state[log.examples], visits, count)[:, :-1] / visits.sum()
    taken = np.bincount(states * actions + log.episodes.actions, minlength=advised.size).reshape(count, -1)
    sizes, shares = taken.sum(axis=1, keepdims=True), taken.sum(axis=0) / len(states)
    propensities = taken / sizes.clip(1)
    # A state that is merely rare calls for more episodes, and not for other actions.
    rare = max(HARDLY / actions, min(FEWEST / len(states), 0.5 / actions))
    thin = (propensities < rare) & ((sizes * shares >= 2 * FEWEST) | (shares < rare))

    def row(action: int) -> Overlap:
        ours, gaps = advised[:, action], thin[:, action]
        usual = (
            np.quantile(propensities[:, action], 0.5, weights=ours, method="inverted_cdf")
            if ours.any()
            else None
        )
        inside = (gaps & (ours > 0))[states]
        where = place_of(Panel(log.steps), inside, ~gaps[states]) if inside.any() else ""
        usual = None if usual is None else float(usual)
        return Overlap(action, float(ours.sum()), float(shares[action]), usual, float(ours @ gaps), where)

    return tuple(map(row, np.argsort(-advised.sum(axis=0) - shares / 1e3)[:MOST_SHOWN].tolist()))


def check_cells(log: Trajectories) -> Check | None:
    """Each half of the groups against the other half's mean rewards, by state and action."""
    some = slice(CHECKED_STEPS)
    groups, rewards = log.groups[some], log.episodes.rewards[some] / log.unit
    halves = groups % 2
    taught = [(halves != half) & ~np.isnan(rewards) for half in (0, 1)]
    if not all(rows.any() for rows in taught):
        return None
    cells, examples = distinct([log.state[log.before[some]], log.episodes.actions[some]], len(rewards))
    means = np.array([_shrunk_means(cells[rows], rewards[rows], len(examples)) for rows in taught])
    found = check_predictions(means[halves, cells], rewards, groups)
    return Check(tuple((a * log.unit, b * log.unit, e * log.unit) for a, b, e in found.points), found.passed)


def _shrunk_means(cells: Ints, rewards: Floats, count: int) -> Floats:
    """The posterior means of a one-way random-effects model. Raw ones would regress to the mean."""
    sizes, centred = np.bincount(cells, minlength=count), rewards - rewards.mean()
    means = tally(cells, centred, count) / sizes.clip(1)
    within = np.square(centred - means[cells]).sum() / max(len(cells) - np.count_nonzero(sizes), 1)
    between = sizes * max(centred.var() - within, 0)
    return rewards.mean() + means * between / (between + within + 1e-300)
