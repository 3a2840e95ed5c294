"""The default method: search a sample for memory, confirm it on the whole log's counts, and plan."""

from math import inf

from regorl.automaton.events import before
from regorl.automaton.product import Automaton
from regorl.automaton.trace import trace
from regorl.learners.auto import hedge
from regorl.learners.auto.evidence import Evidence
from regorl.learners.auto.proposals import Proposer
from regorl.learners.auto.score import Scorer
from regorl.learners.auto.search import search
from regorl.learners.auto.selection import no_memory
from regorl.learners.learned import Learned, Settings
from regorl.learners.rewards import reward_classes
from regorl.learners.sample import sample
from regorl.log.episodes import Log
from regorl.planning.cautious import plan
from regorl.planning.dynamics import estimate
from regorl.planning.solver import Solver
from regorl.planning.transitions import count_transitions
from regorl.prediction.targets import *
from regorl.support.arrays import distinct

SCORING = 1.2e9
HEDGE = 1
ODDS = 1.0


def learn_auto(log: Log, settings: Settings, solver: Solver | None = None) -> Learned:
    episodes = sample(log, 32_000, settings.seed)
    rewards = reward_classes(episodes.rewards)
    full_length = max(settings.horizon, log.longest)
    evidence = Evidence(episodes, log.vocabulary, rewards, full_length)
    scorer = Scorer(evidence.outcomes, evidence.values, evidence.cost, evidence.columns)
    simple = no_memory(scorer)
    always = set(scorer.columns) if len(scorer.columns) == 1 else watched_columns(relevant(simple, set()))
    scorer.budget = SCORING * settings.effort

    def fits(d):
        d = relevant(d, always)
        parts = components_of(d)
        memory = len(distinct([evidence.states(p) for p in parts], evidence.steps.count)[1])
        seen = len(
            distinct([evidence.steps[before(c)] for c in watched_columns(d) | always], evidence.steps.count)[
                1
            ]
        )
        return len(parts) <= 4 and memory * seen <= 50_000

    proposer = Proposer(evidence, scorer, simple, settings.seed, settings.effort)
    found = search(proposer, settings.effort, fits)
    scorer.budget = inf
    dependencies = relevant(found, always)
    components = components_of(dependencies)
    watched = watched_columns(dependencies) | always
    automaton = Automaton(tuple(components), tuple(sorted(watched)), rewards)
    transitions = count_transitions(log, automaton, full_length)
    actions = len(log.vocabulary.action.labels)
    policy = plan(transitions, estimate(transitions, automaton, dependencies, actions), settings)
    plain_policy, base, best = policy, automaton, 0
    for part, hedged in hedge.near_misses(proposer, dependencies) if components and HEDGE else ():
        if not watched_columns(hedged) <= watched or not fits(hedged):
            continue
        rich = Automaton((part, *components), base.watched, rewards)
        counted = count_transitions(log, rich, full_length)
        real, unreal = (estimate(counted, rich, d, actions) for d in (hedged, dependencies))
        bold = plan(counted, real, settings)
        starts = [s[episodes.offsets[:-1]] for s in trace(rich, evidence.steps)[0]]
        v = [
            [
                m.value(p.table(m.states[:, k:].tolist()), starts, settings.discount)
                for p, k in ((bold, 0), (plain_policy, 1))
            ]
            for m in (real, unreal)
        ]
        gain, loss = v[0][0] - v[0][1], v[1][1] - v[1][0]
        logged = episodes.rewards.sum() / len(episodes) / rewards.unit
        if gain > hedge.MATERIAL * abs(v[0][0] - logged) and gain - ODDS * loss > best:
            best, automaton, policy, chosen = gain - ODDS * loss, rich, bold, hedged
    if best:
        dependencies = chosen
    memoryless = None
    evidence = tuple(
        scorer.score(dependencies) - scorer.score(without(dependencies, part))
        for part in automaton.components
    )
    return Learned(automaton, policy, evidence, memoryless=memoryless)
