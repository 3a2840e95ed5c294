"""From a log to a model: learn the memory, plan on it, and assess the policy."""

from copy import replace
from typing import Any

from regorl.api.model import Model
from regorl.assessment.assess import assess, assessed_sample
from regorl.assessment.baseline import steps_possible
from regorl.assessment.result import Assessment
from regorl.errors import RegorlError
from regorl.learners.paper.distinct import Test
from regorl.learners.prior.parts import NO_PRIOR
from regorl.log.episodes import Episodes, Log
from regorl.log.sample import checksum, first_steps
from regorl.memory.steps import Steps
from regorl.model.examples import find_examples
from regorl.model.population import Population
from regorl.model.reach import find_reached
from regorl.model.training import Training
from regorl.model.values.correction import simulated_return
from regorl.model.values.toss_ups import toss_ups
from regorl.pipeline.fitted import Fitted
from regorl.pipeline.prior import Given, notes_on, opened, prior_of
from regorl.planning.solver import Solver
from regorl.planning.table import TablePolicy
from regorl.settings import Settings
from regorl.support.progress import working
from regorl.support.workers import cluster

# Each method, with the keywords that not all of them read. A `solver` is told `epsilon` under any method.
METHODS = {
    "auto": {"effort"},
    "adact-h": {"test"},
    "adact-h-a": {"test", "epsilon", "max_concentrability"},
    "language": {"test"},
}
EXAMPLE_STEPS = 20_000


def learn(
    log: Any,
    *,
    method: str = "auto",
    memory: Given | None = None,
    horizon: int | None = None,
    seed: int = 0,
    delta: float = 0.05,
    epsilon: float | None = None,
    discount: float = 1.0,
    effort: float | None = None,
    max_states: int | None = None,
    solver: Solver | None = None,
    test: Test | None = None,
    max_concentrability: float | None = None,
    client: Any = None,
) -> Model:
    """Find the memory in a log, plan a policy on it, and assess that policy.

    log: a Log, or anything that `read_log` takes.
    method: the default learner, or the published "adact-h", "adact-h-a" or "language".
    memory: what to start from: rules as text, lines or a file (docs/prior.md), or a model or its file.
    horizon: the steps to plan for; by default the longest episode.
    delta: the chance of error. Intervals have confidence 1 - delta.
    discount: the weight of each step's reward relative to the step before.
    effort: how long the default learner searches, relative to its usual time of 1.
    max_states: the most states that the model may have.
    solver: an offline MDP solver, in place of the method's own planner.
    epsilon, test, max_concentrability: settings of the published methods; see docs/paper.md.
        A setting that the chosen method would ignore is an error.
    client: a Dask client or a scheduler's address, to spread the work over a cluster.
    """
    _check_method(
        method, solver, effort=effort, epsilon=epsilon, test=test, max_concentrability=max_concentrability
    )
    given = None if memory is None else opened(memory)
    with cluster(client), working("Looking for memory (a first run also compiles)") as say:
        notes: tuple[str, ...] = ()
        if not isinstance(log, Log):
            from regorl.log.read import read_log

            log = read_log(log)
            notes = log.notes  # the caller has no Log to find them on
        sample = assessed_sample(log)
        open_ended = horizon is None and _open_ended(sample)
        horizon, effort = log.longest if horizon is None else horizon, 1.0 if effort is None else effort
        settings = Settings(horizon, seed, delta, epsilon, discount, effort, max_states, open_ended).checked()
        if (possible := steps_possible(log, settings.horizon)) < settings.horizon:
            notes += (f"The log's process always terminates by step {possible:,}, so the plan ends there.",)
            settings = replace(settings, horizon=possible)

        prior = NO_PRIOR if given is None else prior_of(given, log, settings)
        if method == "auto":
            from regorl.pipeline.default import fit_default

            fitted = fit_default(log, settings, solver, prior)
        else:
            from regorl.pipeline.published import fit_published

            fitted = fit_published(
                log,
                settings,
                method=method,
                solver=solver,
                test=test,
                max_concentrability=max_concentrability,
                prior=prior,
            )
        verdicts = fitted.verdicts
        say("Assessing the policy")
        assessment = fitted.assessment or assess(
            log,
            fitted.policy,
            fitted.memoryless,
            delta=settings.delta,
            discount=settings.discount,
            episodes=sample,
        )
        if method == "auto" and solver is None:
            from regorl.pipeline.fallback import fall_back

            fitted = fall_back(log, sample, fitted, assessment, settings)
        fitted = replace(fitted, notes=(*notes, *notes_on(prior, verdicts, fitted), *fitted.notes))
        return _model(log, sample, fitted, fitted.assessment or assessment, settings, method)


def _open_ended(episodes: Episodes) -> bool:
    """Whether the longest episode is a rare one that ended of itself, so that no time limit shows."""
    longest = episodes.lengths == episodes.lengths.max()
    return bool(longest.mean() < 0.02 and episodes.terminated[longest].all())


def _check_method(method: str, solver: Solver | None, **given: Any) -> None:
    if method not in METHODS:
        raise RegorlError(f"method must be one of {', '.join(METHODS)}, not {method!r}")
    for name, value in given.items():
        if value is not None and name not in METHODS[method] and not (name == "epsilon" and solver):
            readers = ", ".join(other for other, read in METHODS.items() if name in read)
            raise RegorlError(f"the method {method} ignores {name}: leave it out, or choose one of {readers}")


def _model(
    log: Log, sample: Episodes, fitted: Fitted, assessment: Assessment, settings: Settings, method: str
) -> Model:
    policy, delta, discount = fitted.policy, settings.delta, settings.discount
    shown = Steps(first_steps(sample, EXAMPLE_STEPS), log.vocabulary, policy.automaton.rewards)
    told = fitted.evidence, fitted.notes, find_examples(policy.automaton, shown), fitted.insight
    training = Training(method, settings.seed, delta, discount, log.episodes, log.steps, log.longest, *told)
    if isinstance(policy, TablePolicy):
        steps = Steps(first_steps(sample, 10 * EXAMPLE_STEPS), log.vocabulary, policy.automaton.rewards)
        training = replace(training, reached=find_reached(policy, steps))
    if fitted.world:
        training = replace(training, population=Population.of(sample, log.vocabulary, policy))
    model = Model(log.vocabulary, log.roles, fitted.world, policy, fitted.memoryless, training, assessment)
    training = replace(training, toss_ups=toss_ups(model, shown), simulated=simulated_return(model, shown))
    return replace(model, training=replace(training, checksum=checksum(sample)))
