"""Random numbers inside kernels, from a stream that each run owns."""

import numpy as np
from numpy.typing import NDArray

from regorl.support.arrays import Floats
from regorl.support.jit import kernel

Stream = NDArray[np.uint64]


def stream(seed: int) -> Stream:
    return np.random.SeedSequence(seed).generate_state(1, np.uint64).astype(np.uint64)


@kernel
def below(chance: Stream) -> float:
    """Uniform on [0, 1), from the high bits of a 64-bit linear congruential generator."""
    chance[0] = chance[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return (chance[0] >> np.uint64(32)) / 2**32


@kernel
def draw(cumulative: Floats, chance: Stream) -> int:
    """An index, drawn in proportion to its weight."""
    point, low, high = below(chance) * cumulative[-1], 0, len(cumulative) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if cumulative[middle] > point else (middle + 1, high)
    return low
