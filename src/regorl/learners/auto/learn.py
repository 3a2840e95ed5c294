"""The default method: search samples for memory, count the whole log, and plan."""

from dataclasses import replace

from regorl.automaton.events import column_of
from regorl.automaton.product import Automaton
from regorl.automaton.trace import Steps
from regorl.learners.auto.score import Scorer, relevant, watched_columns, without
from regorl.learners.auto.search import Search
from regorl.learners.learned import Learned, Settings
from regorl.learners.rewards import reward_classes
from regorl.learners.sample import sample
from regorl.log.episodes import Log
from regorl.planning.cautious import plan
from regorl.planning.solver import Solver, solve_with
from regorl.planning.transitions import count_transitions
from regorl.prediction.targets import components_of


def learn_auto(log: Log, settings: Settings, solver: Solver | None = None) -> Learned:
    episodes = sample(log, 30_000, settings.seed)
    rewards = reward_classes(episodes.rewards)
    full_length = max(settings.horizon, log.longest)
    scorer = Scorer(Steps(episodes, rewards), log.vocabulary, full_length)
    search = Search(scorer, settings.seed, settings.effort, lambda _: True)
    found = search.run()
    always = (
        set(scorer.columns) if len(scorer.columns) == 1 else watched_columns(relevant(search.plain, set()))
    )
    dependencies = relevant(found, always)
    components = components_of(dependencies)
    watched = watched_columns(dependencies) | always
    automaton = Automaton(tuple(components), tuple(sorted(watched)), rewards)
    transitions = count_transitions(log, automaton, full_length)
    actions = len(log.vocabulary.action.labels)
    policy = (
        solve_with(solver, log, automaton, settings)
        if solver
        else plan(transitions, automaton, dependencies, actions, settings)
    )
    memoryless = policy
    if components:
        plain = {
            t: tuple(f for f in search.plain[t] if column_of(f) < 0 or column_of(f) in watched)
            for t in dependencies
        }
        pooled = replace(transitions, states=transitions.states[len(components) :]).merged()
        memoryless = plan(pooled, Automaton((), automaton.watched, rewards), plain, actions, settings)
    evidence = tuple(
        scorer.score(dependencies) - scorer.score(without(dependencies, part)) for part in components
    )
    return Learned(automaton, policy, evidence, memoryless=memoryless)
