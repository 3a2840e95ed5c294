"""Bandits whose chances depend on the history. A win pays 1."""

from collections.abc import Hashable

from regorl.domains.catalogue.parameters import Actions, Bits, Chance, Count, Horizon
from regorl.domains.domain import Domain
from regorl.domains.process import Outcome, build


def pull(chance: float, after_win: Hashable, after_loss: Hashable) -> list[Outcome]:
    return [Outcome(chance, "win", after_win, 1), Outcome(1 - chance, "lose", after_loss)]


def rotating_bandit(
    arms: Actions = 4, good: Chance = 0.9, bad: Chance = 0.2, horizon: Horizon = 10
) -> Domain:
    """One arm is good, and every win moves it on by one."""

    def step(best: int, arm: int) -> list[Outcome]:
        return pull(good if arm == best else bad, (best + 1) % arms, best)

    return Domain(build(range(arms), [Outcome(1, "start", 0)], step), horizon)


def malfunction_bandit(
    pulls: Count = 3, good: Chance = 0.8, bad: Chance = 0.2, horizon: Horizon = 10
) -> Domain:
    """The good arm breaks for one step after every few pulls."""

    def step(count: int, arm: int) -> list[Outcome]:
        broken = count == pulls
        count = 0 if broken else count + (arm == 0)
        return pull(bad if arm else 0 if broken else good, count, count)

    return Domain(build(range(2), [Outcome(1, "start", 0)], step), horizon)


def cheat_bandit(code: Bits = "001", chance: Chance = 0.2, horizon: Horizon = 10) -> Domain:
    """After a secret sequence of pulls, every pull wins."""

    def step(entered: str, arm: int) -> list[Outcome]:
        if entered == code:
            return pull(1, code, code)
        entered += str(arm)
        while not code.startswith(entered):
            entered = entered[1:]
        return pull(chance, entered, entered)

    return Domain(build(range(2), [Outcome(1, "start", "")], step), horizon)
