"""Runs each page's snippets in order, in an empty folder.

Every `python` block runs, and every `regorl` command of an `sh` block. To show code without running it,
mark its block `py` or `console`.
"""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)

pytestmark = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def test_the_snippets_run(page, run):
    text, names = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        language, code = block.groups()
        if language == "python":
            above = "\n" * text.count("\n", 0, block.start(2))  # so that a traceback shows the page's line
            exec(compile(above + code, page, "exec"), names)
        elif language == "sh":
            for command in re.findall(r"^regorl (.*)", code.replace("\\\n", " "), re.MULTILINE):
                result = run(*shlex.split(command, comments=True))
                assert result.returncode == 0, f"regorl {command}\n{result.stderr}"


def test_the_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)]*)\)", prose):
        target = page.parent / (name or page.name)
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
