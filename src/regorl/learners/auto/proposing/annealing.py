"""The acceptance rule of simulated annealing (Kirkpatrick, Gelatt and Vecchi, 1983).

A move that changes the log likelihood by Δfit and the description length by Δcost is taken with probability

    min(1, exp(Δfit / T - (1 - heat / 2) Δcost)),    T = 1 + heat² best / SCALE,

where `heat` falls from 1 to 0 and `best` is the best score so far. So the temperature follows the size of
the signal, and description is cheap early on, which lets two edits that only pay together meet.
At heat 0 this is the Metropolis rule on the score.
"""

from math import exp

from regorl.support.arrays import Ints
from regorl.support.jit import part

SCALE = 25.0  # nats of score that raise the first temperature by 1


@part
def acceptance(fit_change: float, cost_change: float, heat: float, best: float) -> float:
    temperature = 1 + heat * heat * max(best, 0.0) / SCALE
    return exp(min(fit_change / temperature - (1 - heat / 2) * cost_change, 0.0))


@part
def copy_rows(source: Ints, target: Ints, rows: int) -> None:
    for row in range(rows):
        for column in range(source.shape[1]):
            target[row, column] = source[row, column]
