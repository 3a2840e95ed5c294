"""What a log of a .POMDP problem can support: a planner that is told the true state, which is the belief.

python benchmarks/told.py paint.POMDP tmaze5.POMDP
"""

from statistics import median

from common import GOOD, SEEDS, domain_of, fit
from printing import parser_of, table
from rivals import RIVALS

LOGS = 20


def row(path, episodes):
    domain, told = domain_of(path), RIVALS["told"]
    logs = [domain.true_states.simulate(episodes, seed) for seed in range(LOGS)]

    def score(log, setting):
        return domain.score_of(domain.true_states.value(told.learn(log, setting, domain.horizon)))

    best = max(([score(log, setting) for log in logs] for setting in told.settings), key=median)
    passes = f"{sum(each >= GOOD for each in best)} of {LOGS}"
    ours = median(domain.score(fit(domain, episodes, seed)) for seed in range(SEEDS))
    return f"`{path.rpartition('/')[2]}`", episodes, f"{median(best):.2f}", passes, f"{ours:.2f}"


if __name__ == "__main__":
    parser = parser_of(__doc__)
    parser.add_argument("files", nargs="+")
    rows = (row(path, episodes) for path in parser.parse_args().files for episodes in (2_000, 32_000))
    table(("Problem", "Episodes", "True states", f"Score {GOOD}", "regorl"), rows)
