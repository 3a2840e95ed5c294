"""The search for memory: propose components, keep those that raise the score, and go round again."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import count
from operator import call

import numpy as np

from regorl.automaton.components import Rules
from regorl.automaton.events import ACTION, REWARD, after, before
from regorl.automaton.product import Component
from regorl.learners.auto.guide import Guide, build_guide, contexts
from regorl.learners.auto.rule_search import find_patterns, search_rules
from regorl.learners.auto.score import Scorer, extend, relevant, tidy, watched_columns, without
from regorl.learners.auto.table_search import find_alphabet, search_table
from regorl.learners.auto.templates import promise, templates
from regorl.prediction.targets import Dependencies, components_of
from regorl.support.workers import in_parallel

ROUNDS = 6
PATIENCE = 2
RUN_WORK = 3e7  # nanoseconds, as estimated from counts, so that a seed repeats
TRIED = 3


@dataclass(frozen=True)
class Angle:
    """What a proposal is meant to improve on: the dependencies without some components, split on some fields."""

    dropped: tuple[Component, ...]
    fields: tuple[int, ...]


def no_memory(scorer: Scorer) -> Dependencies:
    """The best dependencies on the observation and the action alone."""
    few = tuple(map(before, scorer.columns)) if len(scorer.columns) <= 3 else ()
    return tidy(scorer, {target: (*few, ACTION) for target in scorer.outcomes}, thorough=True)


class Search:
    def __init__(
        self, scorer: Scorer, seed: int, effort: float, fits: Callable[[Dependencies], bool]
    ) -> None:
        self.scorer, self.effort, self.fits = scorer, effort, fits
        self.random = np.random.default_rng(seed)
        self.plain = self.best = no_memory(scorer)
        self.patterns = cache(partial(find_patterns, scorer))
        self.alphabet = cache(partial(find_alphabet, scorer.steps))
        self.guide = cache(self._guide)
        self.templates = list(templates(scorer, scorer.columns))

    def run(self) -> Dependencies:
        idle = 0
        for turn in range(ROUNDS):
            score = self.scorer.score(self.best)
            angles, jobs = zip(*self._jobs(turn), strict=True)
            self._adopt([*self._promising_templates(), *zip(angles, in_parallel(call, jobs), strict=True)])
            idle = idle + 1 if self.scorer.score(self.best) < score + 1 else 0
            if idle == PATIENCE:
                break
        return self.best

    def _rest(self, angle: Angle) -> Dependencies:
        if angle.dropped and set(angle.dropped) >= set(components_of(self.best)):
            return self.plain
        rest = self.best
        for component in angle.dropped:
            rest = without(rest, component)
        return rest

    def _guide(self, rest: tuple, fields: tuple[int, ...], steps: int) -> Guide:
        return build_guide(self.scorer, contexts(self.scorer, dict(rest), fields), steps)

    def _guide_for(self, angle: Angle, steps: int, reward_only: bool = False) -> Guide:
        rest = relevant(
            self._rest(angle), set(self.scorer.columns) if len(self.scorer.columns) <= 2 else set()
        )
        return self.guide(
            tuple(rest.items())[: 1 if reward_only else None],
            angle.fields,
            min(steps, self.scorer.steps.count),
        )

    def _column(self) -> list[int]:
        """A column to look at, more often one that is known to matter."""
        known = sorted(watched_columns(relevant(self.best, set())))
        pool = known if known and self.random.random() < 0.5 else self.scorer.columns
        return [int(self.random.choice(pool))] if pool else []

    def _fields(self, columns: list[int], *, present: bool = True) -> tuple[int, ...]:
        fields = [
            *(map(before, columns) if present else ()),
            ACTION,
            REWARD,
            *(after(c) for c in columns if c < self.scorer.observed),
        ]
        return tuple(field for field in fields if self.scorer.codes[field] > 1 or field == ACTION)

    def _jobs(self, turn: int) -> Iterator[tuple[Angle, Callable[[], Component]]]:
        work = RUN_WORK * self.effort
        parts = components_of(self.best)
        seeds = iter(self.random.integers(2**32, size=100).tolist())
        sizes = (1_500, 6_000, 20_000)
        revised = [(part,) for part in parts] + [tuple(parts)] * (len(parts) > 1)
        plans = [((), None)] * (4 if parts else 8)
        plans += [
            (dropped, start)
            for dropped in revised
            for start in {None, *(p for p in dropped[:1] if isinstance(p, Rules))}
        ]
        for index, (dropped, start) in enumerate(plans, turn):
            columns = self._column()
            angle = Angle(dropped, (ACTION, *map(before, columns[: index % 2])))
            guide = self._guide_for(
                angle, sizes[index // 2 % 2 + (start is not None)], reward_only=index % 8 in (4, 5)
            )
            fields = tuple(sorted({*self._fields(columns), *(start.reads if start else ())}))
            yield angle, partial(search_rules, guide, self.patterns(fields), start, work, next(seeds))
        for index in range(4):
            columns = self._column()
            angle = Angle(tuple(parts), (ACTION,))
            fields = self._fields(columns, present=False)
            if index % 4 == 3 or len(fields) == 2:
                fields = fields if (turn + index) % 2 else (ACTION,)
            else:
                fields = tuple(field for field in fields if field != REWARD)
            alphabet = self.alphabet(fields)
            if len(alphabet.codes) <= 100:
                yield (
                    angle,
                    partial(
                        search_table,
                        self._guide_for(angle, 1_500),
                        alphabet,
                        (4, 6, 8, 5)[index],
                        2 * work,
                        next(seeds),
                    ),
                )

    def _promising_templates(self) -> Iterator[tuple[Angle, Component]]:
        found = {}
        for fields in [(ACTION,), *((ACTION, before(column)) for column in self.scorer.columns[:6])]:
            angle = Angle((), fields)
            guide = self._guide_for(angle, self.scorer.steps.count)
            for template in self.templates:
                found[template] = max(
                    found.get(template, (-np.inf, angle)),
                    (promise(self.scorer, guide, template), angle),
                    key=lambda pair: pair[0],
                )
        for template in sorted(found, key=lambda template: -found[template][0])[:TRIED]:
            if found[template][0] > -5:
                yield found[template][1], template

    def _adopt(self, proposals: list[tuple[Angle, Component]]) -> None:
        """Take the best proposal, then the best of the rest on top of it, while the score rises."""
        proposals = [(angle, part) for angle, part in dict.fromkeys(proposals) if part.size > 1]
        for _ in count():
            trials = {proposal: self._try(*proposal) for proposal in proposals}
            score = self.scorer.score(self.best)
            proposals = sorted(
                (p for p in trials if self.scorer.score(trials[p]) > score + 0.01 and self.fits(trials[p])),
                key=lambda p: -self.scorer.score(trials[p]),
            )
            if not proposals:
                return
            self.best = tidy(self.scorer, trials[proposals[0]], thorough=True)
            proposals = [(Angle((), angle.fields), part) for angle, part in proposals[1:5]]

    def _try(self, angle: Angle, component: Component) -> Dependencies:
        return tidy(
            self.scorer, extend(self.scorer, self._rest(angle), component, angle.fields), thorough=False
        )
