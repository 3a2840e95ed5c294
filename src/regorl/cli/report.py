"""regorl report"""

from pathlib import Path
from typing import Annotated

from typer import Option

from regorl.cli.output import AsJson, ModelPath, check_outputs, say, say_json
from regorl.errors import RegorlError


def report(
    model: ModelPath,
    outputs: Annotated[
        list[Path] | None,
        Option(
            "--output", "-o", help="The report (.html), or the memory (.svg or .dot). Repeat for several."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Explain a saved model, and write its report or its diagram."""
    from regorl import Model, load
    from regorl.explain.summary import as_data
    from regorl.support.files import replacing

    formats = {".html": Model.report, ".svg": Model.svg, ".dot": Model.dot}
    outputs = outputs or []
    for output in outputs:
        if output.suffix.lower() not in formats:
            raise RegorlError(f"cannot tell a format from the name {output}; end it in {', '.join(formats)}")
    check_outputs(*outputs, inputs=[model])
    loaded = load(model)
    for output in outputs:
        with replacing(output) as scratch:
            scratch.write_text(formats[output.suffix.lower()](loaded), encoding="utf-8")
    if as_json:
        say_json(as_data(loaded))
    else:
        say("\n".join(f"Wrote {output}." for output in outputs) or str(loaded))
