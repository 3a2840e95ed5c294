"""Exact values of policies."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import cache
from itertools import pairwise, product
from math import inf, nextafter, prod
from statistics import NormalDist
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from regorl.automaton.events import column_of
from regorl.domains.process import END, OutOfReach, Process
from regorl.domains.sampling import NOISE
from regorl.errors import RegorlError
from regorl.log.labels import spelling
from regorl.support.arrays import Floats

if TYPE_CHECKING:
    from regorl.domains.domain import Domain

MAX_STATES = 1_000_000  # that a model enters, familiar or not
MAX_VIEWS = 10_000  # of one observation, with the noise columns that a model reads


class Actor(Protocol):
    """A deterministic policy with hashable states, such as a Model."""

    def start(self, observation: Any, /) -> Any: ...

    def act(self, state: Any, step: int, /) -> Any: ...

    def advance(self, state: Any, action: Any, reward: float, observation: Any, /) -> Any: ...


def backwards(process: Process, horizon: int, choose: Callable[[Floats], Floats]) -> float:
    """The value of an episode, where `choose` turns the [states, actions] values into those of the states."""
    values = np.zeros(process.size + 1)  # END is last, and stays 0
    for _ in range(horizon):
        values[:-1] = choose(process.expected(process.steps.rewards + values[process.steps.states]))
    return float(process.start.probabilities @ values[process.start.states])


def of_logging(process: Process, horizon: int) -> float:
    return backwards(process, horizon, lambda values: (values * process.logging).sum(axis=1))


def of_model(domain: "Domain", model: Actor) -> float:
    """Carry the law of (latent state, the model's state) forward, asking the model each question once."""
    process, start = domain.process, domain.process.start
    codes = {spelling(action): code for code, action in enumerate(process.actions)}
    noises = _noises(domain, model)
    paid_as = cache(lambda reward: _noisy_rewards(reward, domain.reward_noise, model))

    @cache
    def seen_as(observation: int) -> list[Any]:
        views = [process.observations[observation] + noise for noise in noises]
        return [view[0] if len(view) == 1 else view for view in views]

    states: list[Hashable] = []

    @cache
    def number(state: Hashable) -> int:
        states.append(state)
        return len(states) - 1

    @cache
    def advance(state: int, action: int, reward: float, observation: int) -> tuple[tuple[int, float], ...]:
        law: dict[int, float] = defaultdict(float)
        for (chance, paid), seen in product(paid_as(reward), seen_as(observation)):
            law[number(model.advance(states[state], process.actions[action], paid, seen))] += chance / len(
                noises
            )
        return tuple(law.items())

    outcomes = cache(lambda latent, action: list(process.outcomes(latent, action)))
    law: dict[int, dict[int, float]] = defaultdict(lambda: defaultdict(float))
    for chance, observation, latent in zip(
        start.probabilities, start.observations, start.states, strict=True
    ):
        for seen in seen_as(observation):
            law[number(model.start(seen))][int(latent)] += float(chance) / len(noises)

    total = 0.0
    for step in range(domain.horizon):
        now, law = law, defaultdict(lambda: defaultdict(float))
        for state, latents in now.items():
            if len(states) > MAX_STATES:
                raise OutOfReach(
                    f"the exact value is out of reach: the model enters over {MAX_STATES:,} states"
                )
            label = model.act(states[state], step)
            if (action := codes.get(spelling(label))) is None:
                raise RegorlError(f"the model chose {label!r}, which is not an action of {domain.name}")
            for latent, mass in latents.items():
                for chance, reward, observation, following in outcomes(latent, action):
                    total += mass * chance * reward
                    if following != END and step + 1 < domain.horizon:
                        for moved, share in advance(state, action, reward, observation):
                            law[moved][following] += mass * chance * share
    return total


def _noises(domain: "Domain", model: Any) -> list[tuple[str, ...]]:
    """Equally likely contents of the noise columns. One symbol stands for a column that the model ignores."""
    first = len(domain.process.observations[0])
    columns = range(first, first + domain.noise_columns)
    read = set(columns)
    if automaton := getattr(model, "automaton", None):
        read = {*automaton.watched, *(column_of(f) for part in automaton.components for f in part.reads)}
    choices = [NOISE if column in read else NOISE[:1] for column in columns]
    if prod(map(len, choices)) > MAX_VIEWS:
        raise OutOfReach("the exact value is out of reach: the model reads too many noise columns")
    return list(product(*choices))


def _noisy_rewards(mean: float, deviation: float, model: Any) -> list[tuple[float, float]]:
    """The chance of each of the model's reward classes, with a reward from that class."""
    if not deviation:
        return [(1.0, mean)]
    cuts = model.automaton.rewards.cuts if hasattr(model, "automaton") else getattr(model, "cuts", None)
    if cuts is None:
        raise RegorlError("under reward noise, a policy needs `cuts`: the rewards at which `advance` changes")
    below = NormalDist(mean, deviation).cdf
    examples = [nextafter(cuts[0], -inf), *cuts] if cuts else [mean]
    chances = [below(high) - below(low) for low, high in pairwise([-inf, *cuts, inf])]
    return [(chance, paid) for chance, paid in zip(chances, examples, strict=True) if chance > 0]
