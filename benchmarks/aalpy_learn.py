"""Read a log that `regorl simulate` wrote as CSV and learn AALpy's IOAlergia automaton, for timing.

    python benchmarks/aalpy_learn.py log.csv

It learns the automaton alone: there is no plan and no assessment.
"""

import csv
import sys
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from aalpy.learning_algs import run_Alergia


def read(path):
    """Each episode as a root output and (input, output) pairs. An output is a reward and an observation."""
    shared = {}  # one object for each distinct pair, so that AALpy is not charged for copies
    with Path(path).open(newline="", encoding="utf-8") as file:
        rows = csv.reader(file)
        fields = ("episode", "observation", "action", "reward", "next_observation")
        rows = map(itemgetter(*map(next(rows).index, fields)), rows)
        real_action = None  # with an input of its own, the root would merge with every state
        for _, group in groupby(rows, itemgetter(0)):
            steps = list(group)
            real_action = real_action or steps[0][2]
            pairs = [(real_action, steps[0][1]), *((step[2], f"{step[3]} {step[4]}") for step in steps)]
            yield ["", *(shared.setdefault(pair, pair) for pair in pairs)]


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    automaton = run_Alergia(list(read(sys.argv[1])), "mdp")
    print(f"{len(automaton.states)} states")
