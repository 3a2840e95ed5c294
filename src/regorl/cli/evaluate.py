"""regorl evaluate"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from regorl.cli.log_options import log_options
from regorl.cli.output import AsJson, ReportPath, check_outputs, say, say_json, say_notes
from regorl.cli.simulate import Parameters
from regorl.errors import RegorlError

if TYPE_CHECKING:
    from regorl.domains import Evaluation

RULE_TABLES = {".csv", ".tsv", ".txt", ".xlsx"}  # any other file is a model


@log_options(bins=False)
def evaluate(
    roles: dict[str, Any],
    policy: Annotated[str | None, Argument(metavar="POLICY", help="A model file or a rule table.")] = None,
    log: Annotated[str | None, Argument(metavar="LOG", help="A log that did not choose the policy.")] = None,
    always: Annotated[str | None, Option(metavar="ACTION", help="In place of a POLICY.")] = None,
    against: Annotated[
        str | None, Option(help="A model file, a rule table or an action to compare with, if not the log.")
    ] = None,
    report: ReportPath = None,
    horizon: Annotated[int | None, Option(help="The steps that a return is over.")] = None,
    discount: Annotated[float | None, Option(help="A reward's weight for each step of delay.")] = None,
    delta: Annotated[float | None, Option(help="Intervals have confidence 1 - delta.")] = None,
    domain: Annotated[str | None, Option(help="A domain, a .POMDP file or a Gymnasium id.")] = None,
    settings: Parameters = None,
    episodes: Annotated[int, Option("--episodes", "-n", help="Rollouts in a Gymnasium environment.")] = 1000,
    seed: Annotated[int | None, Option(help="The seed of all simulation.")] = None,
    as_json: AsJson = False,
) -> None:
    """Assess a model, a rule table or one action on a log, or compute a model's return in a domain.

    With a model, the log's roles and the settings default to those that it was learned with.
    """
    if always is not None:
        if log is not None:
            raise RegorlError("--always is the policy, so give only a LOG with it")
        policy, log = None, policy
    elif policy is None:
        raise RegorlError("give a POLICY, which is a model file or a rule table, or --always ACTION")
    if (log is None) == (domain is None):
        raise RegorlError("give either a LOG or a --domain to evaluate the policy on")
    if log is not None and settings:
        raise RegorlError("--set goes with --domain, not with a LOG")
    only_here = against, report, discount, delta
    if domain is not None and (roles or any(each is not None for each in only_here)):
        raise RegorlError("--against, --report, --discount, --delta and the column flags go with a LOG")
    if (domain or report) and (policy is None or Path(policy).suffix.lower() in RULE_TABLES):
        raise RegorlError("--domain and --report need a model file as the POLICY")
    if report and (horizon, discount) != (None, None):
        raise RegorlError("a --report shows the model's own horizon and discount")
    check_outputs(report, inputs=filter(None, [policy, log, against]))
    import regorl
    from regorl.support.progress import working

    ours = always if policy is None else _opened(policy)
    if domain is not None:
        parameters = {"horizon": horizon} | regorl.domains.parse_parameters(settings)
        if clash := parameters.keys() & {"episodes", "seed"}:
            raise RegorlError(f"{min(clash)} is no parameter of a domain; use --{min(clash)}")
        assert isinstance(ours, regorl.Model)
        with working("Evaluating"):
            found = regorl.domains.evaluate(ours, domain, episodes=episodes, seed=seed or 0, **parameters)
        if found.horizon not in (None, ours.horizon):
            say_notes([f"The model plans for {ours.horizon} steps; --horizon sets the domain's."])
        return say_json(found) if as_json else say(_in_domain(found))

    from regorl.api.evaluate import read_for, settings_for
    from regorl.explain.summary import assessed, section

    theirs = _opened(against) if against and Path(against).is_file() else against
    with working("Reading the log"):
        new = read_for([ours, theirs], log, **roles)
    say_notes(new.notes)
    asked: dict[str, Any] = {"horizon": horizon, "discount": discount, "delta": delta, "seed": seed}
    assessment, used = regorl.evaluate(ours, new, theirs, **asked), settings_for([ours, theirs], new, **asked)
    if report and isinstance(ours, regorl.Model):
        ours.report(report, assessment=assessment)
    names = policy or f"Always {always}", f"always {against}" if isinstance(theirs, str) else against or ""
    read = section("Log", [f"{new.episodes:,} episodes, {new.steps:,} steps."])
    told = assessed(assessment, used.horizon, used.discount, *names)
    return say_json(assessment) if as_json else say(f"{read}\n\n{told}")


def _opened(name: str) -> Any:
    """A file as `regorl.evaluate` takes it."""
    import regorl

    return Path(name) if Path(name).suffix.lower() in RULE_TABLES else regorl.load(name)


def _in_domain(found: Evaluation) -> str:
    from regorl.explain.summary import section, table

    error = "" if found.standard_error is None else f"(standard error {found.standard_error:.2g})"
    best = "optimum" if found.reference is None else "reference"
    figures = [
        ("The learned policy", found.value, error),
        ("The logging policy", found.logged, ""),
        ("The optimum", found.optimum, ""),
        ("The reference", found.reference, "(a rule that knows the process)"),
        ("Score", found.score, f"(0 is the logging policy, 1 the {best})"),
    ]
    how = "Exact return" if found.episodes is None else f"Mean return of {found.episodes:,} episodes"
    title = f"{how} in {found.domain}" + (f", at a horizon of {found.horizon}" if found.horizon else "")
    return section(
        title, table([(name, f"{x:z.4f}", remark) for name, x, remark in figures if x is not None])
    )
