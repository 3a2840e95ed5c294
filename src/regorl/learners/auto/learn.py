"""The default method: search a sample for memory, confirm it on the whole log's counts, and plan."""

from math import inf

from regorl.automaton.events import ACTION, before, column_of
from regorl.automaton.product import Automaton, Component
from regorl.learners.auto.bounds import Bounds
from regorl.learners.auto.evidence import Evidence
from regorl.learners.auto.hedge import hedge, near_misses
from regorl.learners.auto.proposing.proposer import Proposer
from regorl.learners.auto.proposing.templates import FEW_COLUMNS
from regorl.learners.auto.rare import rich_sample
from regorl.learners.auto.score import Scorer
from regorl.learners.auto.search import search
from regorl.learners.auto.selection import extend, no_memory, settle
from regorl.learners.learned import Learned, Settings
from regorl.log.episodes import Log
from regorl.planning.cautious import Plan, plan
from regorl.planning.solver import Solver, solve_with
from regorl.planning.transitions import Transitions, count_transitions
from regorl.prediction.targets import Dependencies, components_of, relevant, without

SAMPLE_STEPS = 32_000
SPARE_SIZE = 256  # states of a near miss that is counted on the whole log
HEDGED = 2  # a memory of more components than this gets no hedge
SCORING_WORK = 1e9  # nanoseconds, estimated from sizes


def learn_auto(log: Log, settings: Settings, solver: Solver | None = None) -> Learned:
    episodes, rewards = rich_sample(log, int(SAMPLE_STEPS * max(settings.effort, 1) ** 0.5), settings.seed)
    evidence = Evidence(episodes, log.vocabulary, rewards, max(settings.horizon, log.longest))
    scorer = Scorer(evidence.outcomes, evidence.values, evidence.cost, evidence.columns)
    scorer.budget = SCORING_WORK * max(settings.effort, 1)
    plain = no_memory(scorer)
    bounds = Bounds(evidence, plain, settings.max_states)

    scorer.budget = SCORING_WORK * settings.effort
    # Predicting a column can reveal memory, but among many only those that matter are worth the time.
    searched = plain if len(evidence.columns) <= FEW_COLUMNS else relevant(plain, bounds.wanted)
    proposer = Proposer(evidence, scorer, bounds.trim(searched), settings.seed, settings.effort)
    found = plain | search(proposer, settings.effort, lambda trial: bounds.admits(plain | trial))
    scorer.budget = inf

    watched = bounds.watched(found)
    found, sampled = relevant(found, set(watched)), len(episodes) < log.episodes
    # What nearly pays on a sample may well pay on the whole log.
    spare = (
        [part for part, _ in near_misses(proposer, bounds, found) if part.size <= SPARE_SIZE][:1]
        if sampled
        else []
    )
    automaton = Automaton((*components_of(found), *spare), watched, rewards)
    transitions = count_transitions(log, automaton, evidence.full_length)
    if sampled:
        scorer, found = _confirm(found, spare, transitions, evidence)
        transitions = transitions.keeping(components_of(found))
    planned = plan(transitions, found, settings)
    if 1 <= len(components_of(found)) <= HEDGED and not sampled and solver is None:
        planned = hedge(planned, log, proposer, bounds, settings)

    automaton, found = planned.dynamics.automaton, planned.dependencies
    return Learned(
        automaton,
        planned.policy if solver is None else solve_with(solver, log, automaton, settings),
        tuple(scorer.score(found) - scorer.score(without(found, part)) for part in automaton.components),
        bounds.notes(watched),
        _memoryless(planned, transitions, plain, settings).policy,
    )


def _confirm(
    found: Dependencies, spare: list[Component], transitions: Transitions, evidence: Evidence
) -> tuple[Scorer, Dependencies]:
    """Weigh the components and the columns again, on the whole log."""
    outcomes = {target: codes for target, codes in transitions.fields.items() if target != ACTION}
    watched = list(transitions.automaton.watched)
    scorer = Scorer(outcomes, transitions.values, evidence.cost, watched, transitions.counts)
    for part in spare:
        found = extend(scorer, found, part, (ACTION, *map(before, watched)))
    return scorer, settle(scorer, found)


def _memoryless(planned: Plan, transitions: Transitions, plain: Dependencies, settings: Settings) -> Plan:
    if not planned.dynamics.automaton.components:
        return planned
    known = {-1, *transitions.automaton.watched}
    kept = {t: tuple(f for f in plain[t] if column_of(f) in known) for t in planned.dependencies}  # type: ignore[arg-type]
    return plan(transitions.keeping([]), kept, settings)
