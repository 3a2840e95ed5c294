"""The search for memory: propose components, keep those that raise the score, and go round again."""

from math import inf
from operator import call

from regorl.learners.auto.proposing.proposer import MAPPED, Base, Proposer
from regorl.learners.auto.score import Scorer
from regorl.learners.auto.selection import NOTICEABLE, Fits, extend, settle
from regorl.memory.component import Component
from regorl.memory.kinds.table import Table
from regorl.support.workers import in_parallel
from regorl.world.structure import Dependencies, components_of

ROUNDS = 6
PATIENCE = 2  # rounds in a row without progress
PROGRESS = 1.0  # nats
PLENTY = 9_000  # steps
STACKED = 4  # runners-up of a round that are tried again on top of its winner

type Proposal = tuple[Base, Component]


def search(proposer: Proposer, start: Dependencies, effort: float, fits: Fits) -> Dependencies:
    """The best dependencies found among those that `fits` accepts."""
    scorer, best, idle, longer = proposer.scorer, start, 0, max(effort, 1) ** 0.5
    largest = 0
    for done in range(round(ROUNDS * longer)):
        score, hints = scorer.score(best), proposer.templates(best)
        plenty = proposer.sample.steps.count >= PLENTY * longer
        complete = plenty and components_of(best) and not _predict(hints, best, largest, scorer, fits)
        planned = [] if complete else list(proposer.replacements(best, largest))
        planned += [] if done else proposer.landmarks()
        planned += [*proposer.additions(best), *proposer.revisions(best)]
        bases, jobs = zip(*planned, strict=True)
        parts = list(in_parallel(call, jobs))
        largest = max([largest, *(part.size for part in parts if isinstance(part, Table))])
        proposals = [(base, proposer.marked(base, part)) for base, part in zip(bases, parts, strict=True)]
        proposer.tried += proposals
        best = _adopt(scorer, best, [*hints, *proposals], fits)
        best = _adopt(scorer, best, list(proposer.restarts(best)), fits)
        idle = idle + 1 if scorer.score(best) < score + PROGRESS else 0
        if idle >= (1 if complete else PATIENCE * longer) or scorer.budget <= 0:
            break
    # A map comes last and stands alone: more memory would only patch its wrong guesses.
    for base, job in () if complete else proposer.maps(best, largest):
        with scorer.within(inf):
            mapped = settle(scorer, extend(scorer, dict(base.dependencies), job(), base.fields))
            best = mapped if scorer.score(mapped) > scorer.score(best) and fits(mapped) else best
    return best


def plainest(proposer: Proposer, fits: Fits) -> Dependencies:
    """The best that lags, registers and clocks alone can do."""
    return _adopt(proposer.scorer, proposer.plain, proposer.templates(proposer.plain), fits)


def _predict(hints: list[Proposal], best: Dependencies, largest: int, scorer: Scorer, fits: Fits) -> bool:
    """With plenty of steps, memory that is incomplete lets some lag, register or clock still predict.

    Beside a large table that may show only as a hint, too faint to pay.
    """
    if largest >= MAPPED:
        return bool(hints)
    return scorer.score(_adopt(scorer, best, hints, fits)) > scorer.score(best) + PROGRESS


def _adopt(scorer: Scorer, best: Dependencies, proposals: list[Proposal], fits: Fits) -> Dependencies:
    """Take the best proposal, then the best of the others on top of it, while the score rises."""
    while True:
        trials = {
            (base, part): extend(scorer, dict(base.dependencies), part, base.fields)
            for base, part in dict.fromkeys(proposals)
            if part.size > 1
        }
        bar = scorer.score(best) + NOTICEABLE
        proposals = [
            proposal for proposal, trial in trials.items() if scorer.score(trial) > bar and fits(trial)
        ]
        if not proposals:
            return best
        proposals.sort(key=lambda proposal: -scorer.score(trials[proposal]))
        settled = settle(scorer, trials[proposals[0]])
        best = settled if fits(settled) else trials[proposals[0]]
        proposals = [(Base.of(best, base.fields), part) for base, part in proposals[1 : STACKED + 1]]
