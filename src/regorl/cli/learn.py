"""regorl learn"""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from regorl.cli.log_options import LogPath, log_options
from regorl.cli.output import AsJson, ReportPath, check_outputs, say, say_json, say_notes


@log_options()
def learn(
    log: LogPath,
    roles: dict[str, Any],
    output: Annotated[Path | None, Option("--output", "-o", help="Save the model here.")] = None,
    report: ReportPath = None,
    method: Annotated[
        Literal["auto", "adact-h", "adact-h-a", "language"],
        Option(help="The default learner or a published one."),
    ] = "auto",
    memory: Annotated[
        str | None, Option(metavar="FILE", help="Start from these memory rules, or from an earlier model.")
    ] = None,
    horizon: Annotated[int | None, Option(help="Steps to plan for. [default: the longest episode]")] = None,
    seed: Annotated[int, Option(help="The same seed gives the same model.")] = 0,
    delta: Annotated[float, Option(help="The chance of error. Intervals have confidence 1 - delta.")] = 0.05,
    epsilon: Annotated[float | None, Option(help="The accuracy, in return, for adact-h-a.")] = None,
    discount: Annotated[float, Option(help="What a reward is worth for each step that it is later.")] = 1.0,
    effort: Annotated[
        float | None, Option(help="Multiplies the default search's length. [default: 1]")
    ] = None,
    max_states: Annotated[int | None, Option(help="The most states that the model may have.")] = None,
    max_concentrability: Annotated[float | None, Option(help="A bound on C*, for adact-h-a.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Work on this Dask cluster.")] = None,
    as_json: AsJson = False,
) -> None:
    """Find the memory in a log, plan a policy on it, and assess that policy."""
    check_outputs(output, report, inputs=[log, memory] if memory and Path(memory).is_file() else [log])
    from concurrent.futures import ThreadPoolExecutor

    import regorl
    from regorl.support.progress import working
    from regorl.support.workers import cluster

    with cluster(scheduler):
        with working("Reading the log"), ThreadPoolExecutor(1) as meanwhile:
            read = regorl.read_log
            meanwhile.submit(_load_learner)
            episodes = read(log, **roles)
        say_notes(episodes.notes)
        model = regorl.learn(
            episodes,
            method=method,
            memory=memory,
            horizon=horizon,
            seed=seed,
            delta=delta,
            epsilon=epsilon,
            discount=discount,
            effort=effort,
            max_states=max_states,
            max_concentrability=max_concentrability,
        )
    if output:
        model.save(output)
    if report:
        model.report(report)
    if as_json:
        from regorl.explain.summary import as_data

        say_json(as_data(model) | {"output": output, "report": report})
        return
    saved = f"Saved the model as {output}." if output else "The model was not saved; -o FILE does that."
    say(f"{model}\n\n{saved}" + (f" The report is {report}." if report else ""))


def _load_learner() -> None:
    """That takes half a second, which can pass while Polars parses."""
    import numpy as np

    import regorl.api.learn
    import regorl.pipeline.default  # noqa: F401
    from regorl.world.trees.mixture import summarise

    summarise([], np.zeros(1, np.int32))
