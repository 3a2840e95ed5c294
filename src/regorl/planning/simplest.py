"""The simplest policy that is not worse: a constant, then rules without memory, then rules on the memory."""

from collections.abc import Iterator, Sequence
from copy import replace
from functools import cache, cached_property
from itertools import batched, islice, takewhile
from typing import NamedTuple

import numpy as np

from regorl.memory.numbers import Latest
from regorl.planning.backward import LONGEST, stages_of
from regorl.planning.numeric import STEP, NumericPolicy, Rule, best_open, fires
from regorl.planning.rollouts import Decide, Rollouts
from regorl.planning.rule_lists import Decisions, rule_lists
from regorl.support.arrays import Flags, Floats, Ints

EPISODES, FEW_ACTIONS = 1_000, 6  # with more actions there are fewer episodes, which bounds the work
DECISIONS = 4_000
BLOCK = 8_000  # simulated steps whose penalties are worked out together
STRAYING = 0.05  # of the steps on the way to those decisions, so that rules also fit beside the plan's path
TOLERANCE = 0.02  # of the plan's gain over the log
HOPELESS = 6  # times the tolerance: a list that seems to lose so much is not rolled out
NEAR = 0.4  # of that gain: a list that loses more says less than "the highest expected reward" does

type Rules = tuple[Rule, ...]
GREEDY: Rules = (Rule((), "greedy"),)


class Simplified(NamedTuple):
    policy: NumericPolicy
    memoryless: NumericPolicy  # the best that was found without memory
    nearest: Rules  # if the policy has no short form, the best one; else empty
    given_up: float  # by that, per episode


class Simplifier:
    """Lists of rules near the best of some plans, in order of simplicity, judged by rollouts in the world."""

    def __init__(self, plans: Sequence[NumericPolicy], rollouts: Rollouts) -> None:
        judge = max((_Judge(plan, rollouts) for plan in plans), key=lambda j: j.value(j.planned.rules))
        self._judge, self.planned, world = judge, judge.planned, judge.planned.world
        self._decisions, best = judge.decisions(self.planned.rules, STRAYING), judge.value(self.planned.rules)
        self._stake = judge.stake(best) + 1e-9 * abs(best) if world.responds else np.inf
        # The fitted values have errors too, and a plain greedy choice may beat them.
        self._best = max(best, judge.value(GREEDY))

        places, filters = world.layout.places, world.layout.filters.values()
        present = [place.start for memory, place in places.items() if isinstance(memory, Latest)]
        self._slots = [place.start + slot for memory, place in places.items() for slot in range(memory.shown)]
        self._slots += [*(slot for place in filters for slot in range(place.start, place.stop, 2)), STEP]
        self._plain = list(rule_lists(self._decisions, present, greedy=False))

    @cached_property
    def rules(self) -> Rules:
        """The first list that is not worse, or else the plan's own."""
        tolerance, always = TOLERANCE * self._stake, (self._plain[0], GREEDY)
        hopeful = (r for r in self._lists() if r in always or self._loss(r) < HOPELESS * tolerance)
        return next(
            (r for r in hopeful if self._judge.value(r) >= self._best - tolerance), self.planned.rules
        )

    def simplified(self) -> Simplified:
        policy = replace(self.planned, rules=self._judge.described(self.rules))
        memoryless = (
            policy if self.rules in self._plain else replace(policy, rules=self._best_of(self._plain))
        )
        if self.rules not in self._plain and self.rules not in self._short:
            nearest = self._best_of(self._short)
            given_up = max(self._judge.value(self.rules) - self._judge.value(nearest), 0.0)
            if self.rules == self.planned.rules or given_up < NEAR * self._stake:
                return Simplified(policy, memoryless, self._judge.described(nearest), given_up)
        return Simplified(policy, memoryless, (), 0.0)

    def _lists(self) -> Iterator[Rules]:
        """A greedy choice takes a sum for each action, so it comes late, unless it only names a match."""
        yield from self._plain
        if any(factor.shape == "match" for term in self.planned.world.laws[0].terms for factor in term):
            yield GREEDY
        yield from (*self._short, GREEDY)
        yield from islice(rule_lists(self._decisions, self._slots, greedy=True), 2)

    @cached_property
    def _short(self) -> list[Rules]:
        return [*self._plain, *rule_lists(self._decisions, self._slots, greedy=False)]

    def _loss(self, rules: Rules) -> float:
        return -self._decisions.under(rules).sum()

    def _best_of(self, among: list[Rules]) -> Rules:
        return max(sorted(dict.fromkeys(among), key=self._loss)[:3], key=self._judge.value)


class _Judge:
    """Values in the world, less the planner's penalties. A long stage is judged by its first steps."""

    def __init__(self, planned: NumericPolicy, rollouts: Rollouts) -> None:
        self.planned, self.rollouts, self.value = planned, rollouts, cache(self._value)
        stages, discount = stages_of(planned.horizon), rollouts.settings.discount
        self.steps = [step for stage in stages for step in stage[:LONGEST]]
        shares = [len(stage) / len(stage[:LONGEST]) for stage in stages for _ in stage[:LONGEST]]
        episodes = max(EPISODES * FEW_ACTIONS // max(planned.actions, FEW_ACTIONS), EPISODES // 8)
        self.weights = np.array(shares) * discount ** np.array(self.steps, float)
        self.episodes = 2 * (int(episodes * rollouts.work) // 2 * max(20 // len(self.steps), 1))

    def stake(self, best: float) -> float:
        """The gain over the log. That is noisy, so it is held near the gain over random actions."""
        panel, random = self.rollouts.panel, np.random.default_rng(0)
        shares = np.bincount(panel.actions, minlength=self.planned.actions)[:, None]

        def decide(states: Floats, rewards: Floats, opened: Flags, step: int) -> Ints:
            return best_open(shares / random.exponential(size=rewards.shape), opened)

        most = max(best - self._mean(decide), 0)
        counted = (panel.times < self.planned.horizon) * self.rollouts.settings.discount**panel.times
        return float(
            np.clip(best - np.nansum(counted * panel.rewards) / len(panel.steps.episodes), most / 4, most)
        )

    def decisions(self, rules: Rules, straying: float) -> Decisions:
        policy, random, parts = replace(self.planned, rules=rules), np.random.default_rng(0), []

        def decide(states: Floats, rewards: Floats, opened: Flags, step: int) -> Ints:
            strays, drawn = random.random(states.shape[1]) < straying, random.random(rewards.shape)
            return np.where(strays, best_open(drawn, opened), policy.decide(states, rewards, opened, step))

        n = 2 * max(DECISIONS // len(self.steps) // 2, 10)
        run = self.rollouts.run(decide, n, self.steps, 1)
        for step, weight, (states, rewards, opened, _, running) in zip(
            self.steps, self.weights, run, strict=True
        ):
            values = np.where(opened, policy.values(states, rewards, step), -np.inf)
            advantages = np.where(opened, values - values.max(axis=0), 0) * running * weight / n
            greedy = best_open(rewards, opened)
            parts.append(
                [column[..., running > 0] for column in (states, np.full(n, step), advantages, greedy)]
            )
        return Decisions(*(np.concatenate(column, axis=-1) for column in zip(*parts, strict=True)))

    def described(self, rules: Rules) -> Rules:
        """Without the rules that change nothing under their own list, and each with its share."""
        if len(rules) == 1:
            return rules
        met = self.decisions(rules, 0.0)

        def deciding(among: Rules) -> Ints:
            return np.argmax([fires(rule, met.states, met.steps) for rule in among], axis=0)

        def advice(among: Rules) -> list[str]:
            return np.array([str(rule.action) for rule in among])[deciding(among)].tolist()

        for rule in rules[-2::-1]:
            if advice(fewer := tuple(other for other in rules if other is not rule)) == advice(rules):
                rules = fewer
        shares = np.bincount(deciding(rules), minlength=len(rules)) / len(met.steps)
        return tuple(replace(rule, share=float(share)) for rule, share in zip(rules, shares, strict=True))

    def _value(self, rules: Rules) -> float:
        return self._mean(replace(self.planned, rules=rules).decide)

    def _mean(self, decide: Decide) -> float:
        everyone, total = np.arange(self.episodes), 0.0
        run = (
            (states, taken, rewards[taken, everyone], weight * running)
            for weight, (states, rewards, _, taken, running) in zip(
                self.weights, self.rollouts.run(decide, self.episodes, self.steps, 2), strict=True
            )
        )
        going = takewhile(lambda step: step[-1].any(), run)
        for block in batched(going, 1 + BLOCK // self.episodes, strict=False):
            states, taken, rewards, weights = (np.concatenate(each, -1) for each in zip(*block, strict=True))
            total += float((rewards - self.rollouts.penalty(states, taken)) @ weights)
        return total / self.episodes
