"""Runs the Python examples of the README and the manual: page by page, each in one namespace and an empty folder."""

import re
from pathlib import Path

import pytest

from services import serving

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!https?:|#)([^)#\s]+)")
DEFAULT_SERVER = "http://127.0.0.1:8000"


def by_name(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def docs_server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("docs")) as server:
        yield server


@by_name([page for page in PAGES if EXAMPLE.search(page.read_text("utf-8"))])
def test_the_examples_run(page, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    text, namespace = page.read_text("utf-8"), {"__name__": "__main__"}
    for example in EXAMPLE.finditer(text):
        code = example[1]
        assert "Client()" not in code, f"Name the server, {DEFAULT_SERVER}, so that the test can put in its own."
        if DEFAULT_SERVER in code:
            code = code.replace(DEFAULT_SERVER, request.getfixturevalue("docs_server").url)
        padding = "\n" * text.count("\n", 0, example.start(1))  # so that a traceback gives the page's own line
        exec(compile(padding + code, page, "exec"), namespace)


@by_name(PAGES)
def test_the_links_lead_somewhere(page):
    prose = EXAMPLE.sub("", page.read_text("utf-8"))
    assert [target for target in LINK.findall(prose) if not (page.parent / target).exists()] == []
