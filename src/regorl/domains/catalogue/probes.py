"""Small processes that each test one ability of a learner."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from msgspec import Meta

from regorl.domains.catalogue.bandits import pull, rotating_bandit
from regorl.domains.catalogue.parameters import Actions, Chance, Count, Horizon, Seed, Size
from regorl.domains.domain import Domain
from regorl.domains.process import Outcome, build


def pure_noise(observations: Size = 4, actions: Actions = 3, horizon: Horizon = 10) -> Domain:
    """Nothing depends on anything, so every policy is as good as any other."""
    seen = [Outcome(1 / observations, f"o{number}", 0) for number in range(observations)]
    paid = [Outcome(0.5 / observations, view.observation, 0, reward) for view in seen for reward in (0, 1)]
    return Domain(build(range(actions), seen, lambda state, action: paid), horizon)


def shifting_bandit(
    arms: Actions = 3, period: Count = 4, good: Chance = 0.8, bad: Chance = 0.2, horizon: Horizon = 12
) -> Domain:
    """The good arm moves on every `period` steps, whatever happens."""

    def step(clock: int, arm: int) -> list[Outcome]:
        later = (clock + 1) % (arms * period)
        return pull(good if arm == clock // period else bad, later, later)

    return Domain(build(range(arms), [Outcome(1, "start", 0)], step), horizon)


def long_bandit(arms: Actions = 4, horizon: Horizon = 300) -> Domain:
    """The rotating bandit in long episodes."""
    return rotating_bandit(arms, horizon=horizon)


def habit_bandit(habit: Chance = 0.7, horizon: Horizon = 10) -> Domain:
    """The rotating bandit, logged by a player who, with chance `habit`, repeats the last arm that won."""
    arms = 4

    def step(state: tuple[int, int | None], arm: int) -> list[Outcome]:
        best, _ = state
        return pull(0.9 if arm == best else 0.2, ((best + 1) % arms, arm), state)

    def logging(state: tuple[int, int | None]) -> list[float]:
        return [
            1 if state[1] is None else (1 - habit) / arms + habit * (arm == state[1]) for arm in range(arms)
        ]

    return Domain(build(range(arms), [Outcome(1, "start", (0, None))], step, logging), horizon)


def recall(back: Annotated[int, Meta(ge=1, le=16)] = 3, symbols: Size = 2, horizon: Horizon = 12) -> Domain:
    """Naming the symbol that was shown `back` steps before the current one pays 1."""

    def show(recent: tuple[int, ...], reward: float = 0) -> list[Outcome]:
        return [Outcome(1 / symbols, symbol, (*recent[-back:], symbol), reward) for symbol in range(symbols)]

    def step(recent: tuple[int, ...], named: int) -> list[Outcome]:
        return show(recent, len(recent) > back and named == recent[0])

    return Domain(build(range(symbols), show(()), step), horizon)


def many_observations(items: Count = 500, instance: Seed = 0, horizon: Horizon = 10) -> Domain:
    """Sort items into two bins. Each has its bin, and every `sale` swaps the bins for the steps after it."""
    bins = np.random.default_rng(instance).integers(2, size=items).tolist()

    def show(swapped: bool, reward: float = 0) -> Iterator[Outcome]:
        yield Outcome(0.2, "sale", (None, not swapped), reward)
        for item, home in enumerate(bins):
            yield Outcome(0.8 / items, f"item {item}", (home, swapped), reward)

    def step(state: tuple[int | None, bool], chosen: int) -> Iterator[Outcome]:
        home, swapped = state
        return show(swapped, home is not None and chosen == home ^ swapped)

    return Domain(build(range(2), show(False), step), horizon)


def combination_lock(
    length: Count = 30,
    keys: Actions = 2,
    skill: Chance = 0.9,
    instance: Seed = 0,
    horizon: Horizon | None = None,
) -> Domain:
    """A lock that opens, and pays 1, after a secret sequence. A wrong key clicks and undoes all progress.

    The logging policy presses the right key with chance `skill`.
    """
    secret = np.random.default_rng(instance).integers(keys, size=length).tolist()

    def step(progress: int, key: int) -> list[Outcome]:
        if key != secret[progress]:
            return [Outcome(1, "click", 0)]
        return [Outcome(1, "quiet", progress + 1) if progress + 1 < length else Outcome(1, "open", None, 1)]

    def logging(progress: int) -> list[float]:
        return [skill if key == secret[progress] else (1 - skill) / (keys - 1) for key in range(keys)]

    return Domain(build(range(keys), [Outcome(1, "start", 0)], step, logging), horizon or length + 10)


def tiger(accuracy: Chance = 0.85, horizon: Horizon = 10) -> Domain:
    """Listen for the tiger (−1), then open the other door (10, else −100). It has no finite automaton."""
    other = {"left": "right", "right": "left"}
    start = [Outcome(0.5, "start", side) for side in other]

    def step(side: str, action: str) -> list[Outcome]:
        if action == "listen":
            chances = {side: accuracy, other[side]: 1 - accuracy}
            return [Outcome(chance, f"hear {heard}", side, -1) for heard, chance in chances.items()]
        return [again._replace(reward=-100 if action == f"open {side}" else 10) for again in start]

    return Domain(build(["listen", "open left", "open right"], start, step), horizon)


def rare_cue(rate: Chance = 0.0005, good: Chance = 0.9, bad: Chance = 0.1, horizon: Horizon = 10) -> Domain:
    """Arm 0 is good, except in the rare episodes that open with an alarm: there arm 1 is."""

    def step(best: int, arm: int) -> list[Outcome]:
        return pull(good if arm == best else bad, best, best)

    start = [Outcome(1 - rate, "start", 0), Outcome(rate, "alarm", 1)]
    return Domain(build(range(2), start, step), horizon)
