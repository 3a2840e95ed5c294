"""The default method: search a sample for memory, confirm it on the whole log's counts, and plan."""

from math import inf

from regorl.automaton.events import ACTION, column_of
from regorl.automaton.product import Automaton
from regorl.learners.auto.bounds import Bounds
from regorl.learners.auto.evidence import Evidence
from regorl.learners.auto.hedge import hedge
from regorl.learners.auto.proposing.proposer import Proposer
from regorl.learners.auto.proposing.templates import FEW_COLUMNS
from regorl.learners.auto.rare import rich_sample
from regorl.learners.auto.score import Scorer
from regorl.learners.auto.search import search
from regorl.learners.auto.selection import no_memory, settle
from regorl.learners.learned import Learned, Settings
from regorl.log.episodes import Log
from regorl.planning.cautious import Plan, plan
from regorl.planning.solver import Solver, solve_with
from regorl.planning.transitions import Transitions, count_transitions
from regorl.prediction.targets import Dependencies, components_of, relevant, without

SAMPLE_STEPS = 32_000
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
    found = relevant(found, set(watched))
    transitions = count_transitions(
        log, Automaton(tuple(components_of(found)), watched, rewards), evidence.full_length
    )
    if len(episodes) < log.episodes:
        scorer = _on_counts(transitions, evidence)
        found = settle(scorer, found)
        transitions = transitions.keeping(components_of(found))
    planned = plan(transitions, found, settings)
    if 1 <= len(components_of(found)) <= HEDGED and len(episodes) == log.episodes and solver is None:
        planned = hedge(planned, log, proposer, bounds, settings)

    automaton, found = planned.dynamics.automaton, planned.dependencies
    return Learned(
        automaton,
        planned.policy if solver is None else solve_with(solver, log, automaton, settings),
        tuple(scorer.score(found) - scorer.score(without(found, part)) for part in automaton.components),
        bounds.notes(watched),
        _memoryless(planned, transitions, plain, settings).policy,
    )


def _on_counts(transitions: Transitions, evidence: Evidence) -> Scorer:
    """A scorer for the whole log, which can weigh the components found but no others."""
    outcomes = {target: codes for target, codes in transitions.fields.items() if target != ACTION}
    watched = list(transitions.automaton.watched)
    return Scorer(outcomes, transitions.values, evidence.cost, watched, transitions.counts)


def _memoryless(planned: Plan, transitions: Transitions, plain: Dependencies, settings: Settings) -> Plan:
    if not planned.dynamics.automaton.components:
        return planned
    known = {-1, *transitions.automaton.watched}
    kept = {t: tuple(f for f in plain[t] if column_of(f) in known) for t in planned.dependencies}  # type: ignore[arg-type]
    return plan(transitions.keeping([]), kept, settings)
