"""From a column's distinct values to its labels, and from values to codes."""

import json
import re
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from regorl.errors import RegorlError
from regorl.limits import MAX_ACTIONS, MAX_LABELS
from regorl.log.bins import measured
from regorl.log.labels import UNKNOWN, WHOLE, Column, Label, number, spelling
from regorl.support.arrays import Flags, Ints

SEPARATORS = "|;, "  # between allowed actions; the first that a cell holds is the one it uses


def merge(parts: Iterable[pl.Series]) -> pl.Series:
    """The distinct values. Past the limit on labels, only enough are kept to show what the column is."""
    values = pl.concat(part.head(3 * MAX_LABELS).cast(pl.String).append(_oddities(part)) for part in parts).unique()
    return values.head(3 * MAX_LABELS).append(_oddities(values))


def _oddities(values: pl.Series) -> pl.Series:
    """Of the values that are too many to keep, some that are not numbers."""
    rest = values.slice(3 * MAX_LABELS)
    return rest.filter(measured(rest)[0].is_null()).cast(pl.String).head(100)


def labelled(name: str, values: pl.Series, known: Column | None = None, actions: bool = False) -> Column:
    """A column of these values in canonical order: blank, numbers, text. `known` labels keep their codes."""
    if known and known.cuts:
        numbers, words = measured(values)
        values = words.extend_constant(None, int(numbers.null_count() > len(words)))
    written: dict[str | None, str | None] = {}
    for value in sorted(values, key=lambda text: (len(text or ""), text or "")):
        if not known or _code(known, value) == UNKNOWN:
            written.setdefault(spelling(value), value)
    old = known.labels if known else ()
    _check_limit(name, len(old) + len(written), actions)
    whole = all(text is None or (re.match(WHOLE, text) and abs(float(text)) < 2**63) for text in written)
    order = sorted(written, key=lambda text: (text is not None, number(text) is None, number(text) or 0, text))
    labels: list[Label] = [int(text) if whole and text else written[text] for text in order]
    return Column(known.name if known else name, (*old, *labels), known.cuts if known else ())


def _check_limit(name: str, count: int, actions: bool) -> None:
    if actions and count > MAX_ACTIONS:
        remedy = "Actions are discrete: round or group them"
        raise RegorlError(f"column {name!r} has more than the limit of {MAX_ACTIONS:,} actions. {remedy}")
    if count > MAX_LABELS:
        remedy = "Bin it if it is numeric (--bins), or else group its values or leave it out"
        raise RegorlError(f"column {name!r} has more than the limit of {MAX_LABELS:,} distinct values. {remedy}")


def _code(column: Column, text: str | None) -> int:
    code = column.code(text)
    return column.code(number(text)) if code == UNKNOWN and "." in (text or "") and number(text) else code


def codes_of(column: Column, values: pl.Series) -> Ints:
    """`column.code` of each value."""
    codes = np.full(len(values), UNKNOWN, np.min_scalar_type(-len(column.labels) - 1))
    rest = np.ones(len(values), bool)
    if column.cuts:
        numbers = measured(values)[0].to_numpy()
        codes[:], rest = np.searchsorted(column.cuts, numbers, side="right"), np.isnan(numbers)
    codes[rest] = [_code(column, text) for text in values.filter(rest).cast(pl.String)]
    return codes


def allowed_actions(action: Column, values: Sequence[str | None]) -> Flags:
    """[values, actions] The actions that each cell lists. A blank allows all; unlogged actions are ignored."""
    table = np.zeros((len(values), len(action.labels) + 1), bool)
    for row, text in zip(table, values, strict=True):
        row[slice(None) if text is None else [_code(action, part) for part in _listed(action, text)]] = True
    return table[:, :-1]


def _listed(action: Column, text: str) -> list[str]:
    if action.code(text) != UNKNOWN:
        return [text]
    if text[0] + text[-1] in ("[]", "()", "{}"):
        text = text[1:-1]
        if quoted := re.findall(r""""(?:[^"\\]|\\.)*"|'[^']*'""", text):
            return [json.loads(part) if part[0] == '"' else part[1:-1] for part in quoted]
    return text.split(next((separator for separator in SEPARATORS if separator in text), "|"))
