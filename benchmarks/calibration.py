"""How often the assessment is right, against exact values.

    python benchmarks/calibration.py --jobs 2

Each run learns from one simulated log with default settings. On `random`, each seed is a new instance.
"""

from itertools import product
from statistics import median
from typing import NamedTuple

from common import domain_of, fit, in_order
from printing import parser_of, table

import regorl

DOMAINS = (*regorl.domains.NAMES, "tiger", "pure-noise")
SIZES = (50, 100, 200, 800, 3200)
ROUNDING = 1e-9


class Run(NamedTuple):
    name: str
    episodes: int
    covered: bool
    claimed: bool  # that the policy improves on the log
    better: bool  # whether it truly does
    lower: float  # as a score; NaN where the log is already optimal
    score: float


def run(name, episodes, seed):
    domain = domain_of(name, **({"instance": seed} if name == "random" else {}))
    model = fit(domain, episodes, seed)
    found, truth = model.assessment, domain.value(model)
    covered = found.lower - ROUNDING <= truth <= found.upper + ROUNDING
    better = truth > domain.logged + ROUNDING
    return Run(name, episodes, covered, found.improves, better, *map(domain.score_of, (found.lower, truth)))


def share(flags):
    return f"{sum(flags) / len(flags):.1%}" if flags else "–"


def row(label, runs):
    lowers = [r.lower for r in runs if r.episodes == 3200 and r.lower == r.lower]
    return (
        label,
        len(runs),
        share([r.covered for r in runs]),
        share([r.claimed and not r.better for r in runs]),
        share([r.claimed for r in runs if r.episodes == 800 and r.better]),
        f"{median(lowers):.2f}" if lowers else "–",
        share([r.score < -0.1 for r in runs if r.score == r.score]),
    )


if __name__ == "__main__":
    parser = parser_of(__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    runs = list(in_order(run, product(DOMAINS, SIZES, range(options.seeds)), options.jobs))
    header = (
        "Runs",
        "Covered",
        "Wrong claims",
        "Right claims at 800",
        "Median lower score at 3,200",
        "Score below −0.1",
    )
    table(
        ("Domain", *header),
        [*(row(f"`{n}`", [r for r in runs if r.name == n]) for n in DOMAINS), row("All", runs)],
    )
    table(("Episodes", *header), (row(size, [r for r in runs if r.episodes == size]) for size in SIZES))
