"""Patterns: the conditions on a step that rules and registers share."""

from math import comb, log
from typing import Any

import numpy as np

from regorl.memory.component import Index
from regorl.memory.events import Event

type Pattern = tuple[tuple[Index, Index], ...]  # (field, code) pairs that must all hold

FIELDS_FIXED = (0.1, 0.55, 0.28, 0.07)  # the prior chance that a pattern fixes 0, 1, 2 or 3 fields


def matches(pattern: Pattern, event: Event) -> Any:
    hit = np.True_
    for field, code in pattern:
        hit = hit & (event[field] == code)
    return hit


def pattern_fits(pattern: Pattern, sizes: dict[int, int]) -> bool:
    return len(pattern) <= len(sizes) and all(code < sizes[field] for field, code in pattern)


def pattern_cost(pattern: Pattern, sizes: dict[int, int]) -> float:
    shapes = max(comb(_varied(sizes), len(pattern)), 1)
    return log(shapes / FIELDS_FIXED[len(pattern)]) + sum(log(sizes[field]) for field, _ in pattern)


def field_cost(sizes: dict[int, int]) -> float:
    """The nats that it takes to name one of the fields that vary."""
    return log(_varied(sizes))


def _varied(sizes: dict[int, int]) -> int:
    counts = list(sizes.values())
    return max(1, len(counts) - counts.count(1) - counts.count(0))
