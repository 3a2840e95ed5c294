"""How strongly a quantity bears on an outcome, in a sentence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from regorl.memory.events import ACTION
from regorl.memory.words import Words
from regorl.model.insight import Curve
from regorl.support.text import listed, rounded

ALIKE = 0.05  # of the largest effect: actions whose curves differ less are told as one
BENT = 0.3  # of its range: a curve whose ends fall so far short of its peak is told by that peak


@dataclass(frozen=True)
class Effect:
    outcome: str
    grid: Sequence[float]
    curves: Sequence[Curve]
    words: Words

    def slope(self, cause: str, per: float = 1.0) -> str:
        """What `cause` does, of which there are `per` from one end of the grid to the other."""
        curves = self._told
        if turns := [f"{turn}{self._of(curve, 'for')}" for curve in curves if (turn := self._turn(curve))]:
            return f"{self.outcome.capitalize()} is {listed(turns)}, and varies by up to {short(self.size)}."
        told, last, joint = [], "", "after" if " of " in self.outcome else "of"
        for curve in curves:
            verb = "raises" if _change(curve) > 0 else "lowers"
            what = f"{verb} {'that' if last else self.outcome}" if verb != last else "that"
            amount = with_margin(abs(_change(curve)) / per, curve.change_error / per)
            told.append(f"{what}{self._of(curve, joint)} by {amount}")
            last = verb
        return f"{cause} {' and '.join(told)}."

    def by_stage(self, stages: Sequence[str], joint: str = "in") -> str:
        means = np.mean([curve.means for curve in self.curves], axis=0)
        low, high = (
            f"{short(means[at], means.tolist())} {joint} {stages[at]}"
            for at in map(int, (means.argmin(), means.argmax()))
        )
        if np.ptp(means) < BENT * self.size:
            return f"It moves {self.outcome} by up to {short(self.size)}, in ways that depend on the choice."
        return f"{self.outcome.capitalize()} goes from {low} to {high}."

    @property
    def size(self) -> float:
        return max(max(curve.means) - min(curve.means) for curve in self.curves)

    @property
    def _told(self) -> list[Curve]:
        """One curve if all are alike, or else the two that differ most, the steeper first."""
        ordered, shapes = sorted(self.curves, key=_change), np.array([curve.means for curve in self.curves])
        if len(ordered) == 1:
            return ordered
        if np.ptp(shapes - shapes[:, :1], axis=0).max() <= ALIKE * self.size:
            return [Curve(None, tuple(shapes.mean(axis=0)), (), ordered[0].change_error)]
        ends = sorted([ordered[0], ordered[-1]], key=lambda curve: -abs(_change(curve)))
        return [curve for curve in ends if np.ptp(curve.means) > ALIKE * self.size] or ends

    def _of(self, curve: Curve, joint: str) -> str:
        if curve.action is not None:
            return f" {joint} {self.words.action(curve.action)}"
        return f" {joint} that {self.words.name(ACTION)}" * (self.curves[0].action is None)

    def _turn(self, curve: Curve) -> str:
        for sign, word in ((1, "highest"), (-1, "lowest")):
            means = sign * np.array(curve.means)
            if means.max() - max(means[0], means[-1]) > BENT * np.ptp(means):
                return f"{word} near {short(self.grid[means.argmax()], self.grid)}"
        return ""


def with_margin(value: float, error: float) -> str:
    """± two standard errors, with the decimals that those deserve. A margin that rounds to 0 is left out."""
    shown = rounded(max(20 * error, abs(value) / 10) if abs(value) > 4 * error else 2 * error)
    return f"{shown(value)} ± {shown(2 * error)}" if shown(2 * error) != shown(0) else short(value)


def short(value: float, among: Sequence[float] = ()) -> str:
    """Two significant digits of the value, or of the range that it is `among`. Never a part of a whole."""
    told = rounded((max(among) - min(among) if among else 0) or abs(value))(value)
    return told.rstrip("0").rstrip(".") if "." in told and "e" not in told else told


def _change(curve: Curve) -> float:
    return curve.means[-1] - curve.means[0]
