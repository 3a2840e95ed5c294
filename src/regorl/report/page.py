"""The report: one HTML page that needs no network and runs no script."""

import re
from functools import cache
from html import escape
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from msgspec.structs import astuple

from regorl.assessment.result import UNBOUNDED, Assessment
from regorl.explain import values
from regorl.explain.memory import NO_MEMORY, memories
from regorl.explain.policy import Brief
from regorl.explain.quantities import quantities
from regorl.explain.rules import rule_list
from regorl.explain.summary import source
from regorl.explain.words import StateWords, capitalised
from regorl.memory.component import Graph
from regorl.memory.events import ACTION
from regorl.memory.numbers import Finite
from regorl.model.names import Names
from regorl.model.record import Record
from regorl.planning.numeric import NumericPolicy
from regorl.report.charts import Charts, calibration
from regorl.report.diagram import graph_dot, readable, to_svg
from regorl.report.scale import Scale
from regorl.report.states import THIN, selections
from regorl.support import text

MOST_DIAGRAMS = 32


def page(model: Record, assessment: Assessment | None = None) -> str:
    """The report on a model. With `assessment`, that one stands in for the model's own."""
    shown, words, told = assessment or model.assessment, StateWords.of(model), memories(model)
    graphs = [readable(part.graph(words)) for part in model.automaton.components[:MOST_DIAGRAMS]]
    added = shown.memory_gain if any(memory.decisive for memory in told) else None
    name, own = ("numeric", _numeric) if isinstance(model.policy, NumericPolicy) else ("table", _table)
    template = _environment().get_template(f"{name}.html")
    return template.render(
        own(model),
        training=model.training,
        source=source(model),
        words=words,
        action=words.name(ACTION),
        assessment=shown,
        reassessed=assessment is not None,
        gain=values.gain(shown),
        level=f"{100 * shown.confidence:g}%",
        verdict=re.sub(r"^The gain over .*?\)\. ", "", shown.verdict),  # the headline says that
        measure=values.measure(model.horizon, model.training.discount, shown),
        returns=values.returns(shown),
        memory_verdict=values.memory_verdict(told, shown),
        memory_gain=added and values.told("Gain from memory", added),
        memories=told,
        diagrams=[(_picture(graph, f"memory{n}"), graph.note) for n, graph in enumerate(graphs, 1)],
    )


def _table(model: Record) -> dict[str, Any]:
    brief = Brief(model)
    groups, more = brief.groups(conditions=6, most=20)
    states = selections(brief, most=10, most_of_all=500)
    return {"brief": brief, "groups": groups, "more_groups": more, "states": states}


def _numeric(model: Record) -> dict[str, Any]:
    insight, told = model.training.insight, quantities(model)
    charts = insight and Charts(Names.of(model), insight)
    return {
        "rules": rule_list(model),
        "charts": charts,
        "pictured": charts and any(map(charts.curves, told)),
        "present": [each for each in told if each.is_present and (each.effects or each.quantity.sway)],
        "remembered": [each for each in told if not each.is_present and not isinstance(each.memory, Finite)],
    }


def framed(html: str) -> str:
    """A page for a notebook cell. The frame keeps its styles and the notebook's apart."""
    style = "width:100%;height:720px;border:1px solid #8884;border-radius:8px"
    return f'<iframe title="regorl report" sandbox style="{style}" srcdoc="{escape(html)}"></iframe>'


def _picture(graph: Graph, name: str) -> Markup:
    """A diagram that shrinks to fit, but scrolls before its text gets too small."""
    svg = to_svg(graph_dot(graph, name))
    return Markup(re.sub(r'width="(\d+)pt"', r'\g<0> style="min-width:calc(\1pt * .7)"', svg, count=1))


def _scale_of(rows: list[values.Return], mark: float) -> Scale:
    """An interval without ends runs across the whole picture."""
    return Scale.around([mark, *(x for row in rows for x in astuple(row.estimate) if abs(x) != UNBOUNDED)])


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("regorl.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        counted=text.counted, number=text.number, percent=text.percent, printable=text.printable
    )
    environment.globals.update(values=values, NO_MEMORY=NO_MEMORY, THIN=THIN)
    environment.globals.update(calibration=calibration, capitalised=capitalised, scale_of=_scale_of)
    return environment
