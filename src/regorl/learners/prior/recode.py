"""An earlier model's memory in this log's codes. Columns, labels, bins and reward classes may all differ."""

from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product
from math import inf, nextafter
from typing import Any

import numpy as np
from msgspec import Struct, structs

from regorl.log.labels import MISSING, Column
from regorl.memory.component import Component
from regorl.memory.events import ACTION, REWARD, after, before, column_of, is_before
from regorl.memory.kinds import Lag, Layered, Register, Rules, Table
from regorl.memory.kinds.rules import Rule
from regorl.memory.numbers import Belief, Tally
from regorl.memory.numbers.signals import Amount, Coded, Differs, Is, Known, Measure
from regorl.memory.patterns import Pattern
from regorl.memory.steps import Steps
from regorl.memory.words import Words
from regorl.support.arrays import as_tuples
from regorl.world.regression.terms import Expected, Own, Variable


class Misfit(Exception):
    """The log lacks something that a memory reads."""


@dataclass(frozen=True)
class Recoder:
    old: Words
    steps: Steps  # of this log

    def component(self, part: Component) -> Component:
        found = self._automaton(part)
        if not found.fits(self.steps.sizes, self.steps.observed):
            raise Misfit
        return found

    def variable(self, variable: Variable) -> Variable:
        if isinstance(variable, Own):  # the first action's memory is the pattern for each, new ones too
            actions = range(self.steps.sizes[ACTION])
            return Own(tuple(self._numeric(variable.memories[0], action) for action in actions))
        return self._numeric(variable)

    def _automaton(self, part: Component) -> Component:
        match part:
            case Rules(rules):
                recoded = [Rule(each, rule.effect) for rule in rules for each in self._patterns(rule.pattern)]
                if recoded:
                    kept = Rules(tuple(recoded))
                    return replace(kept, marked=part.marked) if kept.size == part.size else kept
            case Lag() | Register():
                field = self._field(part.field)
                moved = replace(part, field=field, codes=self.steps.sizes[field])
                if isinstance(moved, Register):
                    return replace(moved, pattern=_only(self._patterns(moved.pattern)))
                return moved
            case Table():
                return self._table(part)
            case Layered():
                return self._layered(part)
            case _ if not part.reads:
                return part
        raise Misfit

    def _table(self, table: Table) -> Table:
        """A symbol that is new to the table changes nothing."""
        olds = {new: old for old, each in enumerate(table.symbols) for new in self._rows(table.fields, each)}
        if not olds:
            raise Misfit
        seen = [field for field in table.fields if field > REWARD and not is_before(field)]
        openings = tuple((new, state) for codes, state in table.openings for new in self._rows(seen, codes))
        moves = tuple(tuple(row[old] for old in olds.values()) for row in table.moves)
        fields = tuple(map(self._field, table.fields))
        return replace(table, fields=fields, symbols=tuple(olds), moves=moves, openings=openings)

    def _layered(self, part: Layered) -> Layered:
        fields = [*part.reads, *map(before, range(part.columns, part.columns + part.contexts))]
        if list(map(self._field, fields)) != fields:
            raise Misfit
        news = [self._rows(fields[: len(symbol)], symbol) for symbol in part.symbols]
        numbers = {new: number for number, new in enumerate(new for each in news for new in each)}
        moves = tuple(tuple((numbers[new], to) for old, to in row for new in news[old]) for row in part.moves)
        return replace(part, symbols=tuple(numbers), moves=moves)

    def _numeric(self, held: Any, own: int | None = None) -> Any:
        """A variable, a memory or a signal, with all that it holds. `own` replaces the action it names."""
        match held:
            case Is(field) if field == ACTION and own is not None:
                return Is(ACTION, own)
            case Is(field, code):
                return Is(self._signal_field(field), _only(self._codes(field, code)))
            case Measure() | Differs() | Known():
                return structs.replace(held, field=self._signal_field(held.field))
            case Coded(field):
                return Coded.of(self.steps, self._signal_field(field))
            case Amount(amounts):
                if min(self._olds(ACTION)) < 0:
                    raise Misfit
                return Amount(tuple(amounts[old] for old in self._olds(ACTION)))
            case Tally(counted, asked, labels):
                fields = counted.field, asked.field
                pairs = tuple((a, b) for pair in labels for a, b in self._rows(fields, pair))
                return Tally(self._numeric(counted), self._numeric(asked), pairs)
            case Belief(outcomes, opening, moves, emissions):
                tables = (
                    self._along(self._along(table, ACTION, 0), outcome.field, 1)
                    for outcome, table in zip(outcomes, emissions, strict=True)
                )
                return Belief(self._numeric(outcomes), opening, self._along(moves, ACTION, 0), tuple(tables))
            case Expected(memory, means):
                return Expected(self._numeric(memory), self._along(means, ACTION, 1))
            case Struct():
                return type(held)(*self._numeric(structs.astuple(held), own))
            case tuple():
                return tuple(self._numeric(each, own) for each in held)
        return held

    def _along(self, table: Any, field: int, axis: int) -> Any:
        """A table with one axis in this log's codes. A new code gets the mean of the old ones."""
        padded = np.concatenate([table, np.mean(table, axis, keepdims=True)], axis)
        return as_tuples(padded.take(np.maximum(self._olds(field), -1), axis))

    def _patterns(self, pattern: Pattern) -> list[Pattern]:
        fields = [field for field, _ in pattern]
        rows = self._rows(fields, [code for _, code in pattern])
        return [tuple(sorted(zip(map(self._field, fields), row, strict=True))) for row in rows]

    def _rows(self, fields: Sequence[int], codes: Sequence[int]) -> list[tuple[int, ...]]:
        return list(product(*map(self._codes, fields, codes, strict=True)))

    def _codes(self, field: int, old: int) -> list[int]:
        """Those of this log that the earlier model would have read as `old`."""
        if old < 0:
            return [MISSING] * (old == MISSING)
        return [code for code, read in enumerate(self._olds(field)) if read == old]

    def _olds(self, field: int) -> list[int]:
        """The earlier model's code for each of this log's. A range goes by a number within it."""
        if field not in self._known:
            if field == REWARD:
                self._known[field] = list(map(self.old.rewards.code, self.steps.rewards.means))
            else:
                old, new = self._columns(field)
                self._known[field] = list(map(old.code, new.labels if old.cuts == new.cuts else _values(new)))
        return self._known[field]

    def _columns(self, field: int) -> tuple[Column, Column]:
        old, new = self.old.vocabulary, self.steps.vocabulary
        if field == ACTION:
            return old.action, new.action
        return old.columns[column_of(field)], new.columns[column_of(self._field(field))]

    def _signal_field(self, field: int) -> int:
        """A signal reads either labels or numbers, so the column must still hold the same."""
        if field > REWARD and len({column.numeric for column in self._columns(field)}) > 1:
            raise Misfit
        return self._field(field)

    def _field(self, field: int) -> int:
        if field <= REWARD:
            return field
        if (place := self._places.get(column_of(field))) is None:
            raise Misfit
        return before(place) if is_before(field) else after(place)

    @cached_property
    def _places(self) -> dict[int, int]:
        """Where each earlier column is now, in the same role: by name, or by position if all were renamed."""
        old, new, places = self.old.vocabulary, self.steps.vocabulary, dict[int, int]()
        roles = (
            (old.observation, new.observation, 0, 0),
            (old.context, new.context, len(old.observation), len(new.observation)),
        )
        for theirs, ours, their_first, our_first in roles:
            were, are = ([column.name for column in columns] for columns in (theirs, ours))
            are = were if len(were) == len(are) and set(were).isdisjoint(are) else are
            places |= {their_first + were.index(n): our_first + are.index(n) for n in set(were) & set(are)}
        return places

    @cached_property
    def _known(self) -> dict[int, list[int]]:
        return {}


def _values(column: Column) -> list[Any]:
    """A raw value for each label."""
    if not (cuts := column.cuts):
        return list(column.labels)
    middles = (low / 2 + high / 2 for low, high in pairwise(cuts))
    return [nextafter(cuts[0], -inf), *middles, cuts[-1], *column.labels[len(cuts) + 1 :]]


def _only[Item](items: list[Item]) -> Item:
    if len(items) != 1:
        raise Misfit
    return items[0]
