"""What each part of the default learner earns, on problems and seeds that the ladder does not use.

python benchmarks/ablation.py --seeds 2
"""

from itertools import starmap
from unittest.mock import patch

import numpy as np
from common import GOOD, domain_of, fit
from printing import parser_of, table

from regorl.learners.auto.learn import find_structures
from regorl.memory.kinds.rules import Rules

FIRST_SEED = 200
# Each part, with the name that holds it and a value that turns it off.
SEARCH_PARTS = {
    "Rule lists": ("learners.auto.proposing.proposer.search_rules", lambda *_: Rules(())),
    "Marked states": ("learners.auto.proposing.proposer.Proposer.marked", lambda _, base, part: part),
    "Annealed tables": ("learners.auto.proposing.proposer.MOST_SYMBOLS", 0),
    "Hidden Markov models": ("learners.auto.proposing.proposer.Proposer._hmm", lambda *_: ()),
    "The restart rule's low cost": ("memory.kinds.rules.restart", lambda _: None),
}
PLANNING_PARTS = {
    "Near misses": ("pipeline.choice.MOST_EDGES", 0),
    "Near misses among rule lists": ("learners.auto.near.SHORTFALL", -1e9),
    "States beyond the log": ("world.dynamics.MOST_EXPANSIONS", 0),
    "Pessimism": ("planning.cautious.RARITY", 0),
}
# A domain, its parameters, and a number of episodes at which it is solved only some of the time.
CASES = [
    ("malfunction-bandit", {"horizon": 14}, 30),
    ("corridor", {"columns": 8}, 40),
    ("parity", {"horizon": 12}, 200),
    ("cookie", {"horizon": 14}, 120),
    ("office", {}, 250),
    ("tutoring", {}, 150),
    ("habit-bandit", {"habit": 0.8}, 40),
    ("t-maze", {"reward_noise": 2.0}, 30),
    ("recall", {"back": 7}, 60),
    ("random", {"states": 5, "instance": FIRST_SEED}, 60),
    ("random", {"states": 12, "instance": FIRST_SEED}, 200),
    ("cheese", {"depth": 3, "horizon": 12}, 100),
    ("mini-hall", {"horizon": 12}, 400),
]


def scores(domain, episodes, seed):
    """The score of the whole learner, and then without each part."""
    findings = []

    def search_once(*arguments):
        if not findings:
            findings.append(find_structures(*arguments))
        return findings[0]

    def without(name, value):
        with patch(f"regorl.{name}", value):
            return domain.score(fit(domain, episodes, seed))

    with patch("regorl.learners.auto.contest.find_structures", search_once):
        found = [domain.score(fit(domain, episodes, seed)), *starmap(without, PLANNING_PARTS.values())]
    return [*found, *starmap(without, SEARCH_PARTS.values())]


if __name__ == "__main__":
    parser = parser_of(__doc__)
    parser.add_argument("--seeds", type=int, default=2, help="for each case")
    seeds = range(FIRST_SEED, FIRST_SEED + parser.parse_args().seeds)
    runs = [scores(domain_of(name, **given), size, s) for name, given, size in CASES for s in seeds]
    whole, rows = np.array(runs)[:, 0], []
    for title, found in zip(["Nothing", *PLANNING_PARTS, *SEARCH_PARTS], np.transpose(runs), strict=True):
        change = f"{np.mean(found - whole):+.3f} ± {np.std(found - whole) / len(whole) ** 0.5:.3f}"
        rows.append([title, f"{found.mean():.3f}", change, f"{sum(found >= GOOD)} of {len(found)}"])
    table(["Left out", "Mean score", "Change", f"Score {GOOD}"], rows)
