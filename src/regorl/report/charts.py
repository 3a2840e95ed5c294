"""What the pictures show. The templates draw them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from regorl.assessment.result import Check, Estimate
from regorl.explain.effects import Effect, short
from regorl.explain.quantities import Told
from regorl.explain.values import Return, told
from regorl.memory.events import ACTION
from regorl.memory.words import one_of, ranged
from regorl.model.insight import Insight, Map, Sketch
from regorl.model.names import Names
from regorl.report.scale import Scale

COLOURS = 8  # for actions. Any others are grey
FEW = 4  # values on an axis, each of which gets its own label
EXACT = 1e-9  # of an estimate: an error so small is rounding

type Ticks = list[tuple[str, str]]  # positions and labels


class Point(NamedTuple):
    x: float
    y: float
    margin: float = 0.0


@dataclass(frozen=True)
class Series:
    name: str
    colour: str
    points: list[Point]


@dataclass(frozen=True)
class Plot:
    across: str
    up: str
    x: Scale
    y: Scale
    ticks: Ticks
    series: list[Series]
    joined: bool  # lines within bands, or else dots on bars
    diagonal: bool = False


@dataclass(frozen=True)
class Cell:
    colour: str
    strength: float  # from 0 to 1
    title: str


@dataclass(frozen=True)
class Mosaic:
    across: str
    up: str
    x_ticks: Ticks
    y_ticks: Ticks
    rows: list[list[Cell]]  # from the top
    legend: list[Series]


@dataclass(frozen=True)
class Trace:
    name: str
    values: Sequence[float | None]
    y: Scale
    span: str


@dataclass(frozen=True)
class Strip:
    """A logged episode."""

    actions: list[Cell]
    advised: list[Cell]
    traces: list[Trace]  # the reward, then the memory


class Charts:
    """A numeric model's pictures, in which each action keeps its colour."""

    def __init__(self, names: Names, insight: Insight) -> None:
        self.names, self.words, self.insight = names, names.words, insight
        shown = Counter(action for sketch in insight.sketches for action in sketch.actions + sketch.advised)
        shown.update(action for row in (insight.map.actions if insight.map else ()) for action in row)
        curved = [c.action for each in insight.quantities for c in each.rewards + each.endings]
        ranked = dict.fromkeys([*(a for a in curved if a is not None), *dict(shown.most_common())])
        self.colours = {action: f"c{place}" for place, action in enumerate(sorted([*ranked][:COLOURS]))}

    def curves(self, quantity: Told) -> list[Plot]:
        # An episode's level adds to the reward one for one, which needs no picture.
        plain = not quantity.memory and "log-odds" not in quantity.name
        return [] if plain else [self._curve(quantity, effect) for effect in quantity.effects]

    @property
    def contrasts(self) -> list[Return]:
        if any(quantity.match for quantity in self.insight.quantities):
            return []  # an action's average would only show how often its cue came up
        if all(each.error <= EXACT * abs(each.difference) for each in self.insight.contrasts):
            return []  # no coefficient tells the actions apart, so their averages show only who was logged
        return [
            told(self.words.action(each.action), Estimate(d, d - 2 * each.error, d + 2 * each.error))
            for each in self.insight.contrasts
            if (d := each.difference)
        ]

    @property
    def baseline(self) -> str:
        """The log's commonest action, and any that the world does not tell from it."""
        alike = [self.words.action(each.action) for each in self.insight.contrasts if not each.difference]
        return one_of(alike, most=4)

    @property
    def mosaic(self) -> Mosaic | None:
        if not (drawn := self.insight.map):
            return None
        rows = [
            [self._cell(drawn, x, y) for x in range(len(drawn.grids[0]))]
            for y in reversed(range(len(drawn.grids[1])))
        ]
        across, up = (self.names.slots[slot] for slot in drawn.slots)
        x_ticks, y_ticks = map(self._cell_ticks, drawn.slots, drawn.grids, (False, True), strict=True)
        return Mosaic(across, up, x_ticks, y_ticks, rows, self._legend(sum(drawn.actions, ())))

    @property
    def strips(self) -> list[Strip]:
        return list(map(self._strip, self.insight.sketches))

    @property
    def strip_legend(self) -> list[Series]:
        return self._legend([a for sketch in self.insight.sketches for a in sketch.actions + sketch.advised])

    def _colour(self, action: int) -> str:
        return self.colours.get(action, "other")

    def _legend(self, actions: Sequence[int]) -> list[Series]:
        named = [
            Series(self.words.action(a), colour, []) for a, colour in self.colours.items() if a in actions
        ]
        return named + [Series("others", "other", [])] * bool({*actions} - {*self.colours})

    def _curve(self, quantity: Told, effect: Effect) -> Plot:
        grid, labels = effect.grid, quantity.stages or quantity.labels or ["no", "yes"] * quantity.is_flag
        alike = defaultdict(list)  # curves that coincide are drawn once
        for curve in effect.curves:
            alike[curve.means].append(curve)
        joined, series = not labels and len(grid) > 2, []
        gap = 0 if joined else (grid[-1] - grid[0]) / (len(grid) - 1)
        for place, curves in enumerate(alike.values()):
            aside = gap * 0.4 * (place - (len(alike) - 1) / 2) / len(alike)  # so that dots stand apart
            columns = zip(grid, curves[0].means, curves[0].errors, strict=True)
            points = [Point(x + aside, mean, 2 * error) for x, mean, error in columns]
            if actions := [curve.action for curve in curves if curve.action is not None]:
                series.append(
                    Series(", ".join(map(self.words.action, actions)), self._colour(actions[0]), points)
                )
            else:
                series.append(Series(f"that {self.words.name(ACTION)}", "c0", points))
        x = Scale.around([grid[0] - gap / 2, grid[-1] + gap / 2], margin=0)
        y = Scale.around([p.y + side * p.margin for each in series for p in each.points for side in (-1, 1)])
        ticks = (
            x.labels
            if joined
            else list(zip(map(x, grid), labels or (short(value, grid) for value in grid), strict=False))
        )
        return Plot(quantity.name, effect.outcome, x, y, ticks, series, joined)

    def _cell(self, drawn: Map, x: int, y: int) -> Cell:
        action, share, logged = drawn.actions[y][x], drawn.shares[y][x], drawn.logged[y][x]
        title = f"{self.words.action(action)} in {share:.0%} of cases; logged steps here: {logged:,}"
        return Cell(self._colour(action), share**2 if logged else 0.12, title)

    def _cell_ticks(self, slot: int, grid: Sequence[float], downward: bool) -> Ticks:
        memory, place = self.names.memory(slot)
        is_flag = memory and memory.flag(self.words, True, place)
        labels = [("yes" if value else "no") if is_flag else short(value, grid) for value in grid]
        labels = labels if len(set(labels)) == len(labels) else [f"{value:.4g}" for value in grid]
        if (field := self.names.coded(slot)) is not None:
            labels = [self.names.label(field, code) for code in grid]
        places = [(index + 0.5) / len(grid) for index in range(len(grid))]
        ticks = [
            (f"{100 * (1 - at if downward else at):.2f}%", label)
            for at, label in zip(places, labels, strict=True)
        ]
        return ticks[:: 1 if len(grid) <= FEW else -(-len(grid) // 6)]

    def _strip(self, sketch: Sketch) -> Strip:
        def cells(actions: Sequence[int]) -> list[Cell]:
            return [
                Cell(self._colour(a), 1, f"step {n}: {self.words.action(a)}") for n, a in enumerate(actions)
            ]

        sketches = self.insight.sketches
        traces = [_trace("reward", sketch.rewards, [each.rewards for each in sketches])]
        for slot, held in zip(sketch.slots, sketch.held, strict=True):
            everywhere = [each.held[each.slots.index(slot)] for each in sketches if slot in each.slots]
            trace = _trace(self.names.slots[slot], held, everywhere)
            if (field := self.names.coded(slot)) is not None:
                codes = sorted({code for each in everywhere for code in each})
                labels = ranged(dict.fromkeys(self.names.label(field, code) for code in codes))
                trace = replace(trace, span=f"from the bottom: {', '.join(labels)}")
            traces.append(trace)
        return Strip(cells(sketch.actions), cells(sketch.advised), traces)


def calibration(check: Check) -> Plot:
    points = [Point(predicted, observed, 2 * error) for predicted, observed, error in check.points]
    scale = Scale.around([end for p in points for end in (p.x, p.y - p.margin, p.y + p.margin)] or [0])
    series = [Series("", "c0", points)]
    return Plot("predicted reward", "logged reward", scale, scale, scale.labels, series, False, diagonal=True)


def _trace(name: str, values: Sequence[float | None], among: Sequence[Sequence[float | None]]) -> Trace:
    """On one scale for all the episodes, so that they can be compared."""
    known = [value for each in among for value in each if value is not None] or [0.0]
    span = " to ".join(dict.fromkeys(short(end, known) for end in (min(known), max(known))))
    return Trace(name, values, Scale.around(known), span)
