"""Wall time and peak memory of whole processes, on Linux or macOS.

    python benchmarks/speed.py FOLDER
    python benchmarks/speed.py FOLDER --only rival small --repeats 3
    python benchmarks/speed.py FOLDER --scale 0.01

Inputs are simulated once into FOLDER, which needs about 4 GB, and reused. Unless a row says otherwise, they
are ten-step episodes of `random` with 8 states, in CSV, and Numba's cache is warm.
"""

import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from time import perf_counter
from typing import NamedTuple

from printing import parser_of, table  # and nothing heavy: a child's peak memory starts from its parent's

REGORL = "-m", "regorl"
RANDOM = "random", "--set", "states=8"
SHARD_STEPS = 2_000_000

FLOOR = """
import sys, numba, polars
print(polars.read_csv(sys.argv[1]).group_by("observation", "action").agg(polars.sum("reward")))
"""
READ = "import sys, regorl; regorl.read_log(sys.argv[1])"
ACT = "import sys, regorl; regorl.load(sys.argv[1]).agent().start('start')"
WORKBOOK = "import sys, polars; polars.read_csv(sys.argv[1]).write_excel(sys.argv[2])"
SHARDS = """
import sys, regorl
from regorl.support.files import replacing
episodes, each = int(sys.argv[2]) // 10, int(sys.argv[3]) // 10
domain = regorl.domains.get("random", states=8)
with replacing(sys.argv[1]) as folder:
    folder.mkdir()
    for first in range(0, episodes, each):
        domain.table(min(each, episodes - first), first=first).write_parquet(folder / f"{first}.parquet")
"""
# The same with numbers, and a column of noise in which no value repeats.
NUMERIC_SHARDS = """
import sys, numpy, polars, regorl
from regorl.support.files import replacing
domain, steps, each = regorl.domains.get("irrigation"), int(sys.argv[2]), int(sys.argv[3])
with replacing(sys.argv[1]) as folder:
    folder.mkdir()
    for shard in range(max(steps // each, 1)):
        table = polars.concat(domain.tables(max(each // domain.horizon, 1), shard))
        wind = numpy.random.default_rng(shard).normal(size=len(table))
        table = table.with_columns(polars.col("episode") + shard * each, wind=wind)
        table.write_parquet(folder / f"{shard}.parquet")
"""
ON_DASK = """
import sys, distributed, regorl
from regorl.support.workers import cluster
if __name__ == "__main__":
    local = distributed.LocalCluster(2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with local, distributed.Client(local) as client, cluster(client):
        regorl.learn(regorl.read_log(sys.argv[1], observation=["rain", "wind"])).save("dask.json")
"""
# Each prints the least seconds of its timed statement.
IN_PYTHON = "import sys, regorl, timeit; {}; print(min(timeit.repeat(lambda: {}, number=1, repeat=3)))"
FIT = IN_PYTHON.format("log = regorl.read_log(sys.argv[1])", "regorl.learn(log)")
LOAD = IN_PYTHON.format("path = sys.argv[1]", "regorl.load(path)")
SAVE = IN_PYTHON.format("model = regorl.load(sys.argv[1])", "model.save('out.json')")
STEP = IN_PYTHON.format(
    "model = regorl.load(sys.argv[1]); agent = model.agent(); "
    "seen = model.vocabulary.observation[0].labels[0]",
    "[agent.step(1.0, seen) if step % 10 else agent.start('start') for step in range(100_000)]",
)


class Cost(NamedTuple):
    seconds: float
    mebibytes: int
    output: str

    @property
    def cells(self):
        return [f"{self.seconds:.2f}", self.mebibytes]


def python(*arguments, **environment):
    """Run Python once, to its end."""
    command = [sys.executable, *map(str, arguments)]
    with TemporaryFile("w+") as output:
        start = perf_counter()
        child = subprocess.Popen(command, stdout=output, stderr=output, env=os.environ | environment)
        _, status, usage = os.wait4(child.pid, 0)
        seconds, child.returncode = perf_counter() - start, status
        output.seek(0)
        if status:
            sys.exit(f"{' '.join(command)} failed:\n{output.read()}")
        return Cost(seconds, usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10), output.read())


def timed(*arguments):
    return min(python(*arguments) for _ in range(options.repeats))


def inside(script, *arguments):
    return float(python("-c", script, *arguments).output.split()[-1])


def log(steps, suffix="csv", domain=RANDOM, horizon=10):
    path = Path(f"{domain[0]}-{horizon}-{steps}.{suffix}")
    if not path.exists() and suffix == "xlsx":
        python("-c", WORKBOOK, log(steps), path)
    elif not path.exists():
        python(*REGORL, "simulate", *domain, "--horizon", horizon, "-n", max(2, steps // horizon), "-o", path)
    return path


@cache
def model(log):
    """Learned in every run, since the learner may have changed."""
    python(*REGORL, "learn", log, "-o", f"{log}.json")
    return f"{log}.json"


def scaled(*sizes):
    return [max(20, int(size * options.scale)) for size in sizes]


def learning(log):
    """The cells of `regorl learn` with its model's exact score, and its seconds."""
    cost = timed(*REGORL, "learn", log, "-o", "out.json")
    score = json.loads(python(*REGORL, "evaluate", "out.json", "--json", "--domain", *RANDOM).output)["score"]
    return [*cost.cells, f"{score:.3f}"], cost.seconds


def rival():
    yield ["Program", "Steps", "Seconds", "MiB", "Score", "× the time of `regorl learn`"]
    programs = {"AALpy, the automaton alone": [AALPY], "Import, parse and one pass": ["-c", FLOOR]}
    for steps in scaled(10**6, 10**7):
        cells, seconds = learning(log(steps))
        yield ["`regorl learn`", steps, *cells, "1"]
        for title, arguments in programs.items():
            cost = timed(*arguments, log(steps))
            yield [title, steps, *cost.cells, "", f"{cost.seconds / seconds:.3g}"]


def small():
    yield ["On 1,000 episodes", "Seconds", "MiB"]
    path = log(10_000)
    yield ["`regorl --help`", *timed(*REGORL, "--help").cells]
    yield ["Load a model and act", *timed("-c", ACT, model(path)).cells]
    yield ["`regorl learn`", *timed(*REGORL, "learn", path).cells]
    with TemporaryDirectory() as empty:
        yield ["The same, compiling everything", *python(*REGORL, "learn", path, NUMBA_CACHE_DIR=empty).cells]
    yield ["`regorl.learn`, within Python", f"{inside(FIT, path):.2f}", ""]
    yield ["An agent's step, within Python", f"{inside(STEP, model(path)) * 10:.1f} µs", ""]


def growth():
    yield ["Task", "Steps", "Seconds", "MiB", "Seconds at 10 × the steps", "MiB"]

    def row(title, steps, arguments):
        (steps,) = scaled(steps)
        return [title, steps, *timed(*arguments(steps)).cells, *timed(*arguments(10 * steps)).cells]

    def learn(*flags, **source):
        return lambda n: [*REGORL, "learn", log(n, **source), *flags]

    for suffix in ("csv", "csv.gz", "jsonl", "parquet", "arrow", "xlsx"):
        steps = 20_000 if suffix == "xlsx" else 300_000
        yield row(f"Read .{suffix}", steps, lambda n, suffix=suffix: ["-c", READ, log(n, suffix)])
    for method in ("auto", "adact-h", "adact-h-a", "language"):
        yield row(f"`learn --method {method}`", 300_000, learn("--method", method))
    yield row("`learn`, 300-step episodes", 30_000, learn(domain=["long-bandit"], horizon=300))
    yield row("`learn`, 500 observations", 30_000, learn(domain=["many-observations"]))
    yield row("`learn`, 100 actions", 30_000, learn(domain=["rotating-bandit", "--set", "arms=100"]))
    yield row("`simulate`", 300_000, lambda n: [*REGORL, "simulate", *RANDOM, "-n", n // 10, "-o", "out.csv"])
    usual = model(log(10_000))
    yield row("`transform`", 300_000, lambda n: [*REGORL, "transform", usual, log(n), "-o", "out.csv"])
    yield row("`evaluate` on a log", 300_000, lambda n: [*REGORL, "evaluate", usual, log(n)])


def horizons():
    yield ["`regorl learn` on 30 episodes of `long-bandit`", "Seconds", "MiB"]
    for horizon in scaled(300, 3000):
        path = log(30 * horizon, domain=["long-bandit"], horizon=horizon)
        yield [f"{horizon:,} steps each", *timed(*REGORL, "learn", path).cells]


def models():
    yield ["Model of", "KiB", "Save, ms", "Load, ms", "`report`, seconds", "MiB"]
    (steps,) = scaled(300_000)
    for title, source in {
        "8 states": log(steps),
        "500 observations": log(steps, domain=["many-observations"]),
        "300-step episodes": log(steps, domain=["long-bandit"], horizon=300),
    }.items():
        path = model(source)
        times = [f"{1000 * inside(script, path):.1f}" for script in (SAVE, LOAD)]
        yield [
            title,
            Path(path).stat().st_size >> 10,
            *times,
            *timed(*REGORL, "report", path, "-o", "out.html").cells,
        ]


def shards():
    yield ["`regorl learn` on", "Steps", "Seconds", "MiB", "Score"]
    for steps in scaled(10**7, 4 * 10**7, 10**8):
        if not (folder := Path(f"shards-{steps}")).exists():
            python("-c", SHARDS, folder, steps, *scaled(SHARD_STEPS))
        yield [f"{len(list(folder.iterdir()))} Parquet shards", steps, *learning(folder)[0]]


def numbers():
    yield ["`regorl learn` on shards of `irrigation`", "Seconds", "MiB", "Seconds on Dask", "Same model"]
    for steps in scaled(10**8):
        if not (folder := Path(f"numbers-{steps}")).exists():
            python("-c", NUMERIC_SHARDS, folder, steps, *scaled(SHARD_STEPS))
        cost = timed(
            *REGORL, "learn", folder, "--observation", "rain", "--observation", "wind", "-o", "out.json"
        )
        seconds = python("-c", ON_DASK, folder).seconds
        same = Path("out.json").read_bytes() == Path("dask.json").read_bytes()
        yield [f"{steps:,} steps", *cost.cells, f"{seconds:.0f}", "yes" if same else "no"]


SECTIONS = {each.__name__: each for each in (rival, small, growth, models, shards, numbers, horizons)}
AALPY = Path(__file__).resolve().with_name("aalpy_learn.py")

if __name__ == "__main__":
    parser = parser_of(__doc__, list(SECTIONS))
    parser.add_argument("folder", type=Path, help="for inputs and outputs")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the sizes of the large logs")
    parser.add_argument("--repeats", type=int, default=1, help="runs of each process; the fastest counts")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(options.folder)
    model(log(10_000))  # which also fills Numba's cache
    for name in options.only:
        rows = SECTIONS[name]()
        table(next(rows), rows)
