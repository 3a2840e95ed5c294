"""Processes shaped like applications: errands, treatment and tutoring."""

from collections.abc import Iterator

from regorl.domains.catalogue.mazes import MOVES, Cell, moved, position, square
from regorl.domains.catalogue.parameters import Chance, Count, Horizon, Size
from regorl.domains.domain import Domain
from regorl.domains.process import Outcome, build


def key_door(length: Size = 5, horizon: Horizon = 16) -> Domain:
    """Take the key at the left end of a passage, then use it at the right end. Only the cell is seen."""

    def step(state: tuple[int, bool], action: str) -> list[Outcome]:
        cell, key = state
        if action == "use" and key and cell == length - 1:
            return [Outcome(1, "outside", None, 1)]
        cell = min(max(cell + {"left": -1, "right": 1, "use": 0}[action], 0), length - 1)
        return [Outcome(1, f"cell {cell}", (cell, key or (action == "use" and cell == 0)))]

    start = [Outcome(1 / length, f"cell {cell}", (cell, False)) for cell in range(length)]
    return Domain(build(["left", "right", "use"], start, step), horizon)


def office(size: Size = 3, horizon: Horizon = 24) -> Domain:
    """A reward machine on a grid: bringing coffee and mail to the desk, in either order, pays 1."""
    cells, desk = square(size), (size - 1, size - 1)
    places = {(0, size - 1): "coffee", (size - 1, 0): "mail", desk: "desk"}

    def step(state: tuple[Cell, bool, bool], move: str) -> list[Outcome]:
        cell = moved(state[0], move, cells)
        place = places.get(cell, position(cell))
        coffee, mail = state[1] or place == "coffee", state[2] or place == "mail"
        delivered = coffee and mail and cell == desk
        return [Outcome(1, place, (cell, coffee and not delivered, mail and not delivered), delivered)]

    return Domain(build(MOVES, [Outcome(1, position((0, 0)), ((0, 0), False, False))], step), horizon)


def treatment(levels: Count = 3, horizon: Horizon = 12) -> Domain:
    """Relief pays 1. Each strong dose raises tolerance, which weakens both doses; a rest clears it."""
    relief = {"strong": 0.95, "mild": 0.45, "rest": 0.1}

    def step(tolerance: int, dose: str) -> list[Outcome]:
        chance = relief[dose] * (1 if dose == "rest" else 1 - 0.9 * (tolerance / levels) ** 2)
        later = 0 if dose == "rest" else min(tolerance + (dose == "strong"), levels)
        return [Outcome(chance, "relief", later, 1), Outcome(1 - chance, "pain", later)]

    return Domain(build(relief, [Outcome(1, "pain", 0)], step), horizon)


def tutoring(topics: Size = 3, ready: Chance = 0.7, horizon: Horizon = 12) -> Domain:
    """Each topic needs the one before it. A passed lesson masters it; the exam pays for what is mastered.

    The exam ends the episode. A lesson on a mastered topic is passed too, and teaches nothing.
    """
    lessons = [f"lesson {topic + 1}" for topic in range(topics)]

    def step(mastered: int, action: str) -> Iterator[Outcome]:
        if action == "exam":
            chance = 0.05 + 0.9 * (mastered / topics) ** 2
            yield from (Outcome(chance, "pass", None, 1), Outcome(1 - chance, "fail", None))
            return
        topic = lessons.index(action)
        chance = 0.9 if topic < mastered else ready if topic == mastered else 0.1
        yield Outcome(chance, "pass", mastered + (topic == mastered))
        yield Outcome(1 - chance, "fail", mastered)

    weights = [0.88 / topics] * topics + [0.12]
    return Domain(build([*lessons, "exam"], [Outcome(1, "start", 0)], step, lambda _: weights), horizon)
