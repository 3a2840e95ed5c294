"""The default search: look for memory in a sample, and confirm it on the counts of the whole log."""

from collections.abc import Iterator
from copy import replace
from dataclasses import dataclass
from typing import Any

from regorl.learners.auto.bounds import Bounds
from regorl.learners.auto.confirm import confirm
from regorl.learners.auto.given import Verdicts, restored, seeded, weighed
from regorl.learners.auto.near import near_misses
from regorl.learners.auto.proposing.proposer import Proposer
from regorl.learners.auto.rare import rich_sample
from regorl.learners.auto.sample import Sample
from regorl.learners.auto.score import SCORING_WORK, Scorer
from regorl.learners.auto.search import plainest, search
from regorl.learners.auto.selection import no_memory
from regorl.learners.auto.shared_luck import memorises_schedule, without_group_luck, without_schedule
from regorl.learners.prior.parts import NO_PRIOR, Prior
from regorl.log.episodes import Episodes, Log
from regorl.memory.automaton import Automaton
from regorl.memory.kinds.register import FEW_COLUMNS
from regorl.memory.rewards import RewardClasses
from regorl.memory.steps import Steps
from regorl.settings import Settings
from regorl.support.arrays import distinct
from regorl.world.counting import Counter
from regorl.world.structure import Dependencies, Structure, components_of, on_columns, relevant, without

SAMPLE_STEPS = 32_000
SUPPORT = 8  # steps for each state of a near miss
MOST_COMPONENTS = 2  # of a memory whose near misses are offered


@dataclass(frozen=True)
class Findings:
    best: Structure
    memoryless: Structure  # the best on the same columns with no memory
    notes: tuple[str, ...]
    steps: Steps  # that the search read
    scorer: Scorer
    proposer: Proposer
    bounds: Bounds
    sampled: bool  # the log is larger than `steps`, and has settled the near misses already
    memorises_schedule: bool
    verdicts: Verdicts  # on the given components

    def evidence(self, structure: Structure) -> tuple[float, ...]:
        """The score that would be lost without each component."""
        score, whole = self.scorer.score, structure.dependencies
        given = {part: told.evidence for part, told in self.verdicts.items() if told.evidence is not None}
        parts = structure.automaton.components
        return tuple(given.get(part, score(whole) - score(without(whole, part))) for part in parts)

    def near_misses(self) -> Iterator[Structure]:
        """The best structure with one more component, which nearly pays. That comes last in the automaton."""
        base = self.best.automaton
        if self.sampled or not 1 <= len(base.components) <= MOST_COMPONENTS:
            return
        for part, dependencies in near_misses(self.proposer, self.bounds, self.best.dependencies):
            if part in self.verdicts:
                continue
            automaton = replace(base, components=(*base.components, part))  # type: ignore[arg-type]
            states = len(distinct(automaton.trace(self.steps)[0], self.steps.count)[1])
            if states <= min(self.steps.count / SUPPORT, self.bounds.max_states):
                yield Structure.on(automaton, dependencies)


def searched_steps(settings: Settings) -> int:
    return int(SAMPLE_STEPS * max(settings.effort, 1) ** 0.5)


def searched_sample(log: Log, settings: Settings) -> tuple[Episodes, RewardClasses]:
    return rich_sample(log, searched_steps(settings), settings.seed)


def find_structures(log: Log, settings: Settings, count: Counter, prior: Prior = NO_PRIOR) -> Findings:
    episodes, rewards = searched_sample(log, settings)
    rewards, given = prior.rewards or rewards, prior.components
    sample = Sample(episodes, log.vocabulary, rewards, given)
    scorer = Scorer(sample.outcomes, sample.values, sample.cost, sample.columns)
    with scorer.within(SCORING_WORK * max(settings.effort, 1)):
        plain = no_memory(scorer)
    bounds = Bounds(sample, plain, settings.max_states)

    # Predicting a column can reveal memory, but among many only those that matter are worth the time.
    searched = plain if len(sample.columns) <= FEW_COLUMNS else relevant(plain, bounds.wanted)
    proposer = Proposer(sample, scorer, bounds.trim(searched), settings.seed, settings.effort)

    def fits(trial: Dependencies) -> bool:
        return bounds.admits(plain | trial)

    start = seeded(proposer.plain, given, scorer, fits)
    with scorer.within(SCORING_WORK * settings.effort):
        found = plain | search(proposer, start, settings.effort, fits)
    found = without_group_luck(without_schedule(found, plain, scorer, sample.steps), scorer, sample.steps)
    timed = memorises_schedule(found, plain, scorer, sample.steps)
    found, out = restored(found, start, scorer, bounds)
    watched = bounds.watched(found)
    found = relevant(found, set(watched))

    if sampled := len(episodes) < log.episodes:
        suggested = components_of(found)
        found, scorer = confirm(found, watched, count, proposer, bounds)
        if suggested and not components_of(found) and not given:
            # What fitted only the sample may have crowded out a plainer memory.
            found = plain | plainest(proposer, fits)
            watched = bounds.watched(found)
            found, scorer = confirm(relevant(found, set(watched)), watched, count, proposer, bounds)
    found, verdicts = weighed(found, [p for p in given if p not in out], set(watched), scorer, bounds)
    present = on_columns({target: plain[target] for target in found}, watched)
    used = components_of(found)
    parts: Any = tuple(part for part in dict.fromkeys([*given, *used]) if part in used)
    best = Structure.on(Automaton(parts, watched, rewards), found)
    memoryless, notes = Structure.of(present, watched, rewards), bounds.notes(watched)
    return Findings(
        best, memoryless, notes, sample.steps, scorer, proposer, bounds, sampled, timed, out | verdicts
    )
