import html
import os
import re
from concurrent.futures import ThreadPoolExecutor, wait
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pygraphviz
import pytest
from handmade import HOSTILE, KINDS, hostile_model, large_model, model_of
from handmade_numeric import SLOPE_ERROR, VARIABLES, numeric_model
from msgspec.structs import replace

import regorl
from regorl.memory.events import ACTION
from regorl.memory.kinds.clock import Clock
from regorl.memory.kinds.rules import Effect, Rule, Rules
from regorl.planning.table import Advice


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.pieces = [], []
        self.feed(source)
        self.text = " ".join(" ".join(self.pieces).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.pieces.append(data)


def test_the_page_is_self_contained_and_labels_stay_text(tmp_path):
    source = hostile_model().report(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == source
    page = Page(source)
    assert all(label in page.text for label in HOSTILE if label.isprintable())
    assert not {"script", "link", "img"} & {tag for tag, _ in page.tags}
    assert not [name for _, attributes in page.tags for name in attributes if re.search("src|href|^on", name)]


def test_the_gain_and_the_verdict_come_first():
    model = model_of()
    verdict = "The gain over the log is 1.0 an episode (95% interval -1.0 to 3.0). It cannot tell."
    assessment = replace(model.assessment, gain=1, gain_lower=-1, gain_upper=3, verdict=verdict)
    header = Page(re.search(r"<h1>.*</header>", model.report(assessment=assessment), re.S)[0]).text
    assert header.startswith("Gain over the log: 1.0 an episode 95% interval -1.0 to 3.0 It cannot tell.")


def test_the_intervals_are_drawn_to_scale():
    ranges = [a for _, a in Page(model_of().report()).tags if a.get("class") == "range"]
    ends = [float(line[end].rstrip("%")) for line in ranges[1:] for end in ("x1", "x2")]
    scaled = [3.75 + (end - min(ends)) / (max(ends) - min(ends)) * (8 - 3.75) for end in ends]
    assert scaled == pytest.approx([6.5, 8, 4, 5, 3.75, 4.25], abs=0.01)


def test_a_numeric_page_is_self_contained_and_labels_stay_text():
    model = numeric_model(*VARIABLES, remind=HOSTILE[0])
    page = Page(model.report())
    assert f'Each earlier "{HOSTILE[0]}" lowers' in page.text
    assert not {"script", "link", "img"} & {tag for tag, _ in page.tags}
    assert not [name for _, attributes in page.tags for name in attributes if re.search("src|href|^on", name)]
    assert HOSTILE[0] in "".join(ElementTree.fromstring(model.svg()).itertext())


def test_a_numeric_page_shows_the_rules_the_memory_and_the_checks():
    text = Page(numeric_model().report()).text
    for expected in (
        '"wait" if the fading count of "remind" is above 1.2 20% "remind" if place is "work" 40%',
        "History matters for the decision: memory adds 2.8 an episode (1.5 to 4.0).",
        "a lasting difference between people, with a standard deviation of 0.5",
        "Hardly any in 5% of the policy's steps, where heat is at least 25.",
        "The check passes.",
    ):
        assert expected in text


def test_differences_between_actions_that_no_coefficient_holds_are_not_shown_as_certain():
    model, title = numeric_model(), "pays at once"
    insight = model.training.insight
    exact = replace(insight, contrasts=tuple(replace(each, error=0) for each in insight.contrasts))
    assert title in model.report()
    assert title not in replace(model, training=replace(model.training, insight=exact)).report()


def test_an_effect_is_drawn_to_scale_within_its_band():
    page = Page(numeric_model().report().partition("What it remembers")[2])
    (band, *_), (remind, wait, *_) = (
        [np.array([p.split(",") for p in a["points"].split()], float) for tag, a in page.tags if tag == shape]
        for shape in ("polygon", "polyline")
    )
    assert np.ptp(wait[:, 1]) == 0
    # The line falls by 0.3 a unit, and the band opens by two standard errors a unit from its middle.
    fall, margin = remind[-1, 1] - remind[0, 1], remind[0, 1] - band[0, 1]
    assert margin / fall == pytest.approx(SLOPE_ERROR / 0.3, rel=0.02)


def test_the_diagram_of_numbers_shows_what_they_read_and_bear_on():
    graph = pygraphviz.AGraph(string=numeric_model().dot())
    named = {node: (node.attr["label"] or node).replace("\\N", node).strip() for node in graph.nodes()}
    count, level = 'the fading count of "remind"', "this episode's level"
    assert {(named[source], named[target]) for source, target in graph.edges()} == {
        *(("action", count), (count, "the reward"), (count, "the decision")),
        *(("reward", level), (level, "the reward")),
    }


def test_departures_and_thin_data_are_found():
    model = model_of()
    counts = (50, 10, 0), (11, 19, 0), (9, 1, 0)
    advice = tuple(Advice((code,), (0,), ((0,),), counts[code]) for code in range(3))
    text = Page(replace(model, policy=replace(model.policy, advice=advice)).report()).text
    departs, thin = text.split("Where it departs from the log")[1].split("Does the log cover the policy?")
    assert "In 1 state, with 30%" in departs
    assert 'symptom is "flare" "low" 11 of 30 "high" (63%)' in departs
    assert "In 1 state, with 10%" in thin
    assert "symptom is blank" in thin


def test_a_large_model_makes_a_small_page():
    source = large_model().report()
    assert len(source) < 500_000
    assert "500 commonest of 32,000 states" in source


def test_a_notebook_gets_the_page_in_a_frame():
    model = hostile_model()
    ((tag, attributes),) = Page(model._repr_html_()).tags
    assert (tag, attributes["srcdoc"]) == ("iframe", model.report())


def test_dot_has_every_arrow():
    graph = pygraphviz.AGraph(string=model_of(KINDS["table"], Clock((2,))).dot())
    assert {f"{source}>{target}" for source, target in graph.edges()} == {
        *("1_0>1_1", "1_0>1_2", "1_1>1_2", "1_1>1_0", "1_2>1_1"),
        "2_0>2_1",
    }
    assert html.unescape(graph.get_edge("1_0", "1_2").attr["label"]).strip() == 'dose "high", symptom "flare"'


@pytest.mark.parametrize("code", [c for c, label in enumerate(HOSTILE) if label.isprintable()])
def test_labels_stay_text_in_a_diagram(code, capfd):
    model = hostile_model()
    rules = Rules((Rule(((ACTION, code),), Effect("move", 0, 1)),))
    policy = replace(model.policy, automaton=replace(model.automaton, components=(rules,)))
    svg = ElementTree.fromstring(replace(model, policy=policy).svg())
    assert f'"{HOSTILE[code]}"' in "".join(svg.itertext())
    assert capfd.readouterr().err == ""


def test_drawing_on_several_threads_loses_nothing_on_stderr(capfd):
    model, written = model_of(KINDS["rules"]), 0
    with ThreadPoolExecutor(4) as pool:
        drawings = [pool.submit(model.svg) for _ in range(4)]
        while wait(drawings, timeout=0.001).not_done:
            written += os.write(2, b".")
    written += os.write(2, b".")
    assert {drawing.result() for drawing in drawings} == {model.svg()}
    assert capfd.readouterr().err == "." * written


def test_only_the_start_has_arrows_for_an_opening():
    model = regorl.learn(regorl.domains.get("random").simulate(400), horizon=10)
    arrows = re.findall(r'"1_(\d+)" -> "1_\d+" \[label="(.*)"\]', model.dot())
    assert len(arrows) > 8
    assert {
        source
        for source, caption in arrows
        if re.search(r"(^| or) start\b(?!\\)", caption.replace("\\n", ""))
    } <= {"0"}
    assert not [caption for _, caption in arrows if "not logged" in caption or "new label" in caption]
