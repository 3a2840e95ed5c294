"""Which searches run in a round. Each is an independent job that returns one component."""

from collections.abc import Callable, Iterator
from copy import replace
from functools import cache, partial
from itertools import cycle, product
from typing import NamedTuple

import numpy as np

from regorl.learners.auto.proposing.clones import search_clones
from regorl.learners.auto.proposing.hmm import search_hmm
from regorl.learners.auto.proposing.inputs import find_inputs
from regorl.learners.auto.proposing.landmarks import search_landmarks
from regorl.learners.auto.proposing.rule_parts import find_patterns
from regorl.learners.auto.proposing.rule_search import search_rules
from regorl.learners.auto.proposing.surrogate import Surrogate, build_surrogate, contexts, estimate_gain
from regorl.learners.auto.proposing.table_search import search_table
from regorl.learners.auto.sample import Sample
from regorl.learners.auto.score import Scorer
from regorl.memory.component import Component
from regorl.memory.events import ACTION, REWARD, after, before
from regorl.memory.kinds import KINDS
from regorl.memory.kinds.register import FEW_COLUMNS
from regorl.memory.kinds.rules import Rules, restart
from regorl.memory.kinds.table import Table
from regorl.support.arrays import Ints
from regorl.world.structure import (
    Dependencies,
    Feature,
    components_of,
    on_columns,
    relevant,
    watched_columns,
    without,
)

WORK = 2.5e7  # of one job, in nanoseconds estimated from counts, so that a seed repeats
SHORT, MEDIUM, LONG, WHOLE = 1_500, 6_000, 12_000, 10**9  # the steps that a job looks at
RULE_SEARCHES = 6  # from scratch, in each round
LONG_EPISODE, LANDMARK_JOBS = 15, 80  # steps, and the most work of the search for landmarks
MAPPED = 10  # states of a table, from which a map is worth a try
SMALL_TABLE = 6  # states of a table that is annealed, or fitted beside other memory
MOST_SYMBOLS = 60  # of a table that is annealed
HIDDEN_STATES = {0: 12, 10: 32, 28: 48}  # once a table has used this many states, a model gets that many
STEPS_A_MOVE = 3  # the least that a hidden Markov model needs for each of its states and symbols
SHORTLIST, TEMPLATES_TRIED = 200, 3  # by their promise on some steps, and on all
HOPELESS = -2.0  # nats of promise
FIRM = 4.0  # nats that a target's columns gain


class Base(NamedTuple):
    """The dependencies that a proposal would extend, and the fields that it may act together with."""

    dependencies: tuple[tuple[int, tuple[Feature, ...]], ...]
    fields: tuple[int, ...]

    @staticmethod
    def of(dependencies: Dependencies, fields: tuple[int, ...] = (ACTION,)) -> Base:
        return Base(tuple(dependencies.items()), fields)


type Job = tuple[Base, Callable[[], Component]]


class Proposer:
    """`plain` is the best that can be done without memory, and `best` the best so far."""

    def __init__(self, sample: Sample, scorer: Scorer, plain: Dependencies, seed: int, effort: float) -> None:
        self.sample, self.scorer, self.plain, self.work = sample, scorer, plain, WORK * effort
        self.tried: list[tuple[Base, Component]] = []  # what the jobs have returned
        self.random = np.random.default_rng(seed)
        self._patterns = cache(partial(find_patterns, sample))
        self._inputs = cache(partial(find_inputs, sample.steps))
        self._contexts, self._surrogate = cache(self._find_contexts), cache(self._build_surrogate)
        self._head = cache(sample.head)
        self._promise = cache(self._find_promise)
        self._templates = [part for kind in KINDS for part in kind.candidates(sample.steps)]
        # Successive jobs differ in what they look at, since each view hides some memory in noise.
        self._rule_views = cycle(product((SHORT, MEDIUM), (False, True)))
        self._marking = cycle((False, True, False))
        self._reads_reward = cycle((False, True))

    def replacements(self, best: Dependencies, largest: int) -> Iterator[Job]:
        """Tables in place of all the memory so far. `largest` is the most states that one has had."""
        # A table that stands for the whole state needs no help from the observation.
        alone, columns = on_columns(self.plain, ()), self._some_column(best)
        hidden = max(states for used, states in HIDDEN_STATES.items() if largest >= used)
        yield from self._hmm(alone, self._arrivals(columns, reward=next(self._reads_reward)), hidden)
        if self.sample.steps.count <= LONG:  # with more, the hidden Markov model finds small tables too
            yield from self._table(alone, self._arrivals(columns, reward=False), SMALL_TABLE)

    def landmarks(self) -> Iterator[Job]:
        """A reward machine in place of all other memory, where episodes are long and the sample is large."""
        steps, columns = self.sample.steps, _useful_columns(self.plain)[:2]
        if steps.count > max(MEDIUM, LONG_EPISODE * len(steps.episodes)) and (
            fields := self._arrivals(columns)[1:]
        ):
            base, rule = Base.of(self.plain), restart(self.sample.codes)
            given = self._surrogate(base, WHOLE), self._patterns(fields), rule, LANDMARK_JOBS * self.work
            yield base, partial(search_landmarks, *given)

    def maps(self, best: Dependencies, largest: int) -> Iterator[Job]:
        """A map in place of all other memory, if a column shows little and tables have grown large."""
        codes, columns = self.sample.codes, [c for c in _useful_columns(best) if c < self.sample.observed][:1]
        few = all(codes[before(column)] * codes[ACTION] <= MOST_SYMBOLS for column in columns)
        if largest >= MAPPED and few and self.sample.steps.count > LONG:
            for column in columns:
                job = partial(search_clones, self.sample.steps, column, self._seed())
                yield Base.of(on_columns(self.plain, ())), job

    def additions(self, best: Dependencies) -> Iterator[Job]:
        """Components to stand beside the memory so far."""
        columns = self._some_column(best)
        yield from self._hmm(best, (*map(before, columns), *self._arrivals(columns)), SMALL_TABLE)
        # Once there is memory, revising it takes half of the searches.
        for _ in range(RULE_SEARCHES // 2 if components_of(best) else RULE_SEARCHES):
            yield self._rules(best, best)

    def revisions(self, best: Dependencies) -> Iterator[Job]:
        """For each component a better one, from it and from scratch; and one rule list for them all."""
        parts = components_of(best)
        for part in parts:
            rest = without(best, part) if len(parts) > 1 else self.plain
            if isinstance(part, Rules):
                yield self._rules(best, rest, start=part)
            if not isinstance(part, Table):
                yield self._rules(best, rest)
            elif part.size <= 2 * SMALL_TABLE and self.sample.steps.count <= LONG:
                yield from self._table(without(best, part), part.fields, part)
        if len(parts) > 1:
            yield self._rules(best, self.plain)

    def templates(self, best: Dependencies, discount: float = 1.0) -> list[tuple[Base, Component]]:
        """The few lags, registers and clocks that promise most, at a discount on their cost."""
        columns = list(dict.fromkeys([*_useful_columns(best), *self.scorer.columns]))[:FEW_COLUMNS]
        bases = [Base.of(best), *(Base.of(best, (ACTION, before(column))) for column in columns)]
        unused = [template for template in self._templates if template not in components_of(best)]
        if len(unused) > 2 * SHORTLIST:  # as with dozens of columns
            unused.sort(key=lambda part: -max(self._promise(base, part, MEDIUM) for base in bases[:2]))
            del unused[SHORTLIST:]
        gains = np.array([[self._promise(base, template, WHOLE) for template in unused] for base in bases])
        costs = np.array([self.sample.cost(template) for template in unused])
        promises = gains.max(axis=0) - discount * costs
        tried = np.argsort(-promises, kind="stable")[:TEMPLATES_TRIED]
        return [(bases[gains[:, t].argmax()], unused[t]) for t in tried if promises[t] > HOPELESS]

    def marked(self, base: Base, part: Component) -> Component:
        """A rule list with the state marked that promises most, if that beats marking none."""
        if not isinstance(part, Rules) or part.size <= 2:
            return part
        surrogate, states = self._surrogate(base, WHOLE), self.sample.states(part)
        return max(
            (replace(part, marked=state) for state in (None, *range(part.size))),
            key=lambda each: estimate_gain(surrogate, each.value(states)) - self.sample.cost(each),
        )

    def restarts(self, best: Dependencies) -> Iterator[tuple[Base, Component]]:
        """Each rule list with the restart rule in front. Rewards can be too rare for annealing to keep it."""
        rule = restart(self.sample.codes)
        for part in components_of(best):
            if isinstance(part, Rules) and rule not in part.rules:
                restarting = replace(part, rules=(rule, *part.rules))
                if (self.sample.states(restarting) != self.sample.states(part)).any():
                    swapped = {t: tuple(restarting if f == part else f for f in fs) for t, fs in best.items()}
                    yield Base.of(swapped), restarting

    def _rules(self, best: Dependencies, rest: Dependencies, start: Rules | None = None) -> Job:
        columns, (steps, by_column) = self._some_column(best), next(self._rule_views)
        base = Base.of(rest, (ACTION, *map(before, columns))) if by_column else Base.of(self._firm(rest))
        surrogate = self._surrogate(base, WHOLE if start else steps)
        fields = {*map(before, columns), *self._arrivals(columns), *(start.reads if start else ())}
        patterns = self._patterns(tuple(sorted(fields)))
        marking = start.marked == start.size - 1 if start else next(self._marking)
        return base, partial(search_rules, surrogate, patterns, start, marking, self.work, self._seed())

    def _firm(self, rest: Dependencies) -> Dependencies:
        """Without memory, columns that barely pay may only mimic it, and would divide its evidence."""
        if components_of(rest):
            return rest
        fit, alone = self.scorer.fit, on_columns(rest, ())
        return {t: old if fit(t, old) - fit(t, alone[t]) > FIRM else alone[t] for t, old in rest.items()}

    def _table(self, rest: Dependencies, fields: tuple[int, ...], start: int | Table) -> Iterator[Job]:
        base, inputs = Base.of(rest), self._inputs(fields)
        if len(inputs.codes) <= MOST_SYMBOLS:
            surrogate = self._surrogate(base, WHOLE if isinstance(start, Table) else SHORT)
            yield base, partial(search_table, surrogate, inputs, start, 2 * self.work, self._seed())

    def _hmm(self, rest: Dependencies, fields: tuple[int, ...], hidden: int) -> Iterator[Job]:
        base, inputs = Base.of(rest), self._inputs(fields)
        hidden = min(hidden, self.sample.steps.count // (STEPS_A_MOVE * len(inputs.codes)))
        if hidden > 1:
            whole = self._surrogate(base, WHOLE)
            fitted = whole if hidden > HIDDEN_STATES[0] else self._surrogate(base, LONG)
            yield base, partial(search_hmm, fitted, whole, inputs, hidden, self.work, self._seed())

    def _some_column(self, best: Dependencies) -> list[int]:
        """A column for a job to read: two times in three, one that is known to matter."""
        useful = _useful_columns(best)
        pool = useful if useful and self.random.integers(3) else self.scorer.columns
        return [int(self.random.choice(pool))] if pool else []

    def _arrivals(self, columns: list[int], *, reward: bool = True) -> tuple[int, ...]:
        """The fields that a step adds to the history."""
        fields = [REWARD] * reward + [after(column) for column in columns if column < self.sample.observed]
        return (ACTION, *(field for field in fields if self.sample.codes[field] > 1))

    def _seed(self) -> int:
        return int(self.random.integers(2**63))

    def _find_promise(self, base: Base, template: Component, steps: int) -> float:
        return estimate_gain(self._surrogate(base, steps), self._head(steps).values(template))

    def _find_contexts(self, base: Base) -> dict[int, Ints]:
        return contexts(self.scorer, dict(base.dependencies), base.fields)

    def _build_surrogate(self, base: Base, steps: int) -> Surrogate:
        return build_surrogate(self.scorer, self.sample.steps.episodes.offsets, self._contexts(base), steps)


def _useful_columns(dependencies: Dependencies) -> list[int]:
    return sorted(watched_columns(relevant(dependencies, set())))
