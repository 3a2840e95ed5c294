"""A short list of rules that move a state."""

from math import comb, log
from typing import Annotated, Any, Literal, get_args

import numpy as np
from msgspec import Meta, Struct

from regorl.memory.component import ANY, RULE_RATE, Component, Graph, Index
from regorl.memory.events import REWARD, Event
from regorl.memory.patterns import Pattern, matches, pattern_cost, pattern_fits
from regorl.memory.steps import Steps
from regorl.memory.words import Words

NO_MOVE = -1
MAX_RULES = 256  # in a file
RESTART = -1.0  # nats, the length of the restart rule: it is kept unless the log speaks against it
NAMING = 0.5  # of log(states), for each state that an effect names: their numbering is partly free
TIE = 0.02  # nats for each place down the list of verbs, so that of equal machines the plainest is shown

type Verb = Literal["reset", "move", "cycle", "count", "swap", "cycle back", "count back"]
VERBS = get_args(Verb.__value__)


class Effect(Struct, frozen=True, forbid_unknown_fields=True):
    """What a rule does to the state.

    move: from x to y. swap: x and y. reset: to y. cycle, cycle back: one up or down, modulo y + 1.
    count: one up, stopping at y. count back: one down, stopping at 0.
    """

    verb: Verb
    x: Annotated[int, Meta(ge=0, le=255)] = 0
    y: Annotated[int, Meta(ge=0, le=255)] = 0

    @property
    def size(self) -> int:
        return max(self.x, self.y) + 1

    @property
    def counts(self) -> bool:
        return self.verb not in ("move", "swap", "reset")

    def targets(self, size: int) -> list[int]:
        """Where each of `size` states goes; NO_MOVE where the effect does not apply."""
        x, y = self.x, self.y
        match self.verb:
            case "move":
                moves = {x: y}
            case "swap":
                moves = {x: y, y: x}
            case "reset":
                moves = dict.fromkeys(range(size), y)
            case "cycle":
                moves = {state: (state + 1) % (y + 1) for state in range(y + 1)}
            case "cycle back":
                moves = {state: (state - 1) % (y + 1) for state in range(y + 1)}
            case "count":
                moves = {state: state + 1 for state in range(y)}
            case "count back":
                moves = {state: state - 1 for state in range(1, size)}
        return [moves.get(state, NO_MOVE) for state in range(size)]

    def __str__(self) -> str:
        x, y = self.x, self.y
        return {
            "move": f"moves from {x} to {y}",
            "swap": f"swaps {x} and {y}",
            "reset": f"goes to {y}",
            "cycle": f"counts on, modulo {y + 1}",
            "cycle back": f"counts back, modulo {y + 1}",
            "count": f"counts on, stopping at {y}",
            "count back": "counts back, stopping at 0",
        }[self.verb]


class Rule(Struct, frozen=True, forbid_unknown_fields=True):
    pattern: Pattern
    effect: Effect


class Rules(Component, frozen=True, tag="rules", omit_defaults=True):
    """Starts in 0. The first rule that fits the step and the state applies; without one the state stays.

    With a `marked` state, such as the end of a count, outcomes depend only on whether it is there. The other
    states then share their data.
    """

    rules: tuple[Rule, ...]
    marked: Index | None = None

    @property
    def size(self) -> int:
        return max((rule.effect.size for rule in self.rules), default=1)

    @property
    def reads(self) -> tuple[int, ...]:
        return tuple(sorted({field for rule in self.rules for field, _ in rule.pattern}))

    def advance(self, state: Any, event: Event) -> Any:
        following = state
        for rule in reversed(self.rules):
            target = np.array(rule.effect.targets(self.size))[state]
            following = np.where(matches(rule.pattern, event) & (target != NO_MOVE), target, following)
        return following

    def value(self, state: Any) -> Any:
        return state if self.marked is None else 1 * (state == self.marked)

    def cost(self, steps: Steps) -> float:
        def rule_cost(rule: Rule) -> float:
            if rule == restart(steps.sizes):
                return RESTART
            return pattern_cost(rule.pattern, steps.sizes) + effect_cost(rule.effect, self.size)

        marking = 0 if self.marked is None else log(self.size)
        return RULE_RATE * (log(max(comb(self.size, 2), 1)) + sum(map(rule_cost, self.rules)) + marking)

    def fits(self, sizes: dict[int, int], observed: int) -> bool:
        small = len(self.rules) <= MAX_RULES and (self.marked or 0) < self.size
        return small and all(pattern_fits(rule.pattern, sizes) for rule in self.rules)

    def sentences(self, words: Words) -> list[str]:
        told = [f"After {words.step(rule.pattern)} it {rule.effect}." for rule in self.rules]
        told += ["Where several rules apply, the first wins."] * (len(told) > 1)
        told += [f"What follows a step depends only on whether it is {self.marked}."] * (
            self.marked is not None
        )
        return ["starts at 0.", *told]

    def value_in_words(self, value: int, words: Words) -> str:
        return str(value) if self.marked is None else f"{'not ' * (not value)}{self.marked}"

    def state_in_words(self, state: int, words: Words) -> str:
        return str(state)

    def graph(self, words: Words) -> Graph:
        graph, size = Graph(), self.size
        for rule in self.rules:
            moves = list(enumerate(rule.effect.targets(size)))
            if rule.effect.verb == "reset":
                moves = [(ANY, rule.effect.y)] if size > 4 else [(x, y) for x, y in moves if x != y]
            for source, target in moves:
                if target != NO_MOVE:
                    graph.arrows[source, target].append(words.caption(rule.pattern))
        return graph


def restart(sizes: dict[int, int]) -> Rule:
    """The one rule that needs no describing: a task starts afresh once it has paid its best reward."""
    return Rule(((REWARD, sizes[REWARD] - 1),), Effect("reset"))


def effect_cost(effect: Effect, size: int) -> float:
    """The nats that it takes to name the verb, and its states in a machine of `size`."""
    named = (effect.verb in ("move", "swap")) + (effect.verb != "count back")
    return log(len(VERBS)) + TIE * VERBS.index(effect.verb) + NAMING * named * log(size)
