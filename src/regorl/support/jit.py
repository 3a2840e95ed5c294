"""How hot loops are compiled: on first use, kept on disk, and free of the GIL so that threads can share."""

from collections.abc import Callable
from typing import Any, cast

import numba
from numba.extending import register_jitable

_MATHS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract"}}


def kernel[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    options |= _MATHS | {"nogil": True, "no_cfunc_wrapper": True}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # neither the install nor the home folder can be written
        return cast(Function, numba.njit(**options)(function))


def in_place[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that makes no array. It counts no references, and so compiles in about half the time."""
    return kernel(function, _nrt=False)


def part[Function: Callable[..., Any]](function: Function) -> Function:
    """A part of kernels, which makes no array. Called from Python, it is plain Python."""
    return cast(Function, register_jitable(_nrt=False, no_cfunc_wrapper=True, **_MATHS)(function))
