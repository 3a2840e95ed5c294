"""From a column's distinct values to its labels, and from values to codes."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import polars as pl

from regorl.errors import RegorlError
from regorl.limits import MAX_ACTIONS, MAX_LABELS
from regorl.log.bins import measured
from regorl.log.labels import MISSING, UNSEEN, WHOLE, Column, Label, Vocabulary, number, spelling
from regorl.support.arrays import Flags, Ints

SEPARATORS = "|;, "  # between allowed actions; the first that a cell holds is the one it uses


def gather(seen: pl.Series, values: pl.Series) -> pl.Series:
    """With a piece's values. Past the limit on labels, only those are kept that show what the column is.

    They stay numbers while every piece has numbers.
    """
    both = union(seen, values) if len(seen) < 2 * MAX_LABELS else seen
    if len(both) < 2 * MAX_LABELS:
        return both
    telling = values.filter(measured(values)[0].is_null()).unique(maintain_order=True).head(100)
    return union(both.head(max(len(seen), 2 * MAX_LABELS)), telling)


def union(first: pl.Series, second: pl.Series) -> pl.Series:
    if not (len(first) and len(second)):
        return (first if len(first) else second).unique(maintain_order=True)
    kind = first.dtype if first.dtype == second.dtype else pl.String
    return pl.concat([first.cast(kind), second.cast(kind)]).unique(maintain_order=True)


def labelled(name: str, values: pl.Series, known: Column | None = None, actions: bool = False) -> Column:
    """A column of these values in canonical order: blank, numbers, text. `known` labels keep their codes."""
    if known and known.cuts:
        numbers, words = measured(values)
        gaps = int(numbers.null_count() > len(words))
        values = values.filter(numbers.is_null()) if actions else words.extend_constant(None, gaps)
    written: dict[str | None, str | None] = {}
    for value in sorted(values.cast(pl.String), key=lambda text: (len(text or ""), text or "")):
        if not known or known.code(value) == UNSEEN:
            written.setdefault(spelling(value), value)
    old = known.labels if known else ()
    check_limit(repr(name), len(old) + len(written), actions)
    whole = all(text is None or (re.match(WHOLE, text) and abs(float(text)) < 2**63) for text in written)
    order = sorted(
        written, key=lambda text: (text is not None, number(text) is None, number(text) or 0, text)
    )
    labels: list[Label] = [int(text) if whole and text else written[text] for text in order]
    return Column(known.name if known else name, (*old, *labels), known.cuts if known else ())


def texts(column: Column) -> pl.Series:
    return pl.Series([None if label is None else str(label) for label in column.labels], dtype=pl.String)


def check_limit(name: str, count: int, actions: bool) -> None:
    if actions and count > MAX_ACTIONS:
        remedy = "Actions are discrete: group them, or cut amounts into ranges (--bins)"
        raise RegorlError(f"column {name} has more than the limit of {MAX_ACTIONS:,} actions. {remedy}")
    if count > MAX_LABELS:
        remedy = "Bin it if it is numeric (--bins), or else group its values or leave it out"
        raise RegorlError(
            f"column {name} has more than the limit of {MAX_LABELS:,} distinct values. {remedy}"
        )


def check_shape(known: Vocabulary, observation: Sequence[str], context: Sequence[str]) -> None:
    """A model's columns are matched with a log's by position, so there must be as many."""
    for role, ours in (("observation", observation), ("context", context)):
        if len(ours) != len(theirs := [column.name for column in getattr(known, role)]):
            raise RegorlError(f"the model's {role} has the columns {theirs}, but the log's has {list(ours)}")


def codes_of(column: Column, values: pl.Series) -> Ints:
    """`column.code` of each value."""
    codes = np.full(len(values), MISSING, np.min_scalar_type(-len(column.labels) - 1))
    rest = np.ones(len(values), bool)
    if column.cuts:
        numbers = measured(values)[0].to_numpy()
        codes[:], rest = np.searchsorted(column.cuts, numbers, side="right"), np.isnan(numbers)
    codes[rest] = [column.code(text) for text in values.filter(rest).cast(pl.String)]
    return np.maximum(codes, MISSING)  # the vocabulary has every value but a blank that is no label


def allowed_actions(action: Column, values: pl.Series) -> Flags:
    """[values, actions] What each cell lists. A blank allows all; unlogged actions are ignored."""
    table = np.zeros((len(values), len(action.labels) + 2), bool)
    for row, text in zip(table, values, strict=True):
        row[slice(None) if text is None else [action.code(part) for part in _listed(action, text)]] = True
    return table[:, :UNSEEN]


def _listed(action: Column, text: str) -> list[str]:
    if action.code(text) != UNSEEN:
        return [text]
    if text[0] + text[-1] in ("[]", "()", "{}"):
        text = text[1:-1]
        if quoted := re.findall(r""""(?:[^"\\]|\\.)*"|'[^']*'""", text):
            with suppress(ValueError):
                return [json.loads(part) if part[0] == '"' else part[1:-1] for part in quoted]
    return text.split(next((separator for separator in SEPARATORS if separator in text), "|"))
