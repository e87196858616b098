import base64
import html
import io
import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import decoct
from decoct.result.report.gallery import THUMBNAIL
from decoct.result.report.page import summary_html

MARKUP = "\"><script>alert('x')</script>"


def distilled(kind):
    random = np.random.default_rng(0)
    x, y = random.standard_normal((240, 5)), np.arange(240) % 3
    x += y[:, None]
    quick = {"m": 12, "effort": "low", "holdout": 0.2}
    if kind == "table":
        table = pd.DataFrame({f"{MARKUP} size": x[:, 0], "soil": np.where(x[:, 1] > 1, f"{MARKUP} clay", "sand")})
        table["day"] = pd.Timestamp("2024-01-01", tz="UTC") + pd.to_timedelta((x[:, 2] * 30).round(), "D")
        table[f"{MARKUP} id"], table["kind"] = [f"id-{at}" for at in range(240)], [f"{MARKUP}{each}" for each in y]
        return decoct.distill(table, label="kind", method="ld", **quick)
    if kind == "images":
        images = random.integers(0, 80, (240, 3, 12, 12), np.uint8)
        images[np.arange(240), y] += 170  # red, green or blue, with the channels first
        return decoct.distill(images, np.array(["red", "green", "blue"])[y], method="bdc", **quick)
    if kind == "regression":
        return decoct.distill(x, x[:, :2] * 1e6, method="bdc", p=1, **quick)
    return decoct.distill(x, method="bdc", **quick)


@pytest.fixture(scope="module")
def results():
    return {kind: distilled(kind) for kind in ("table", "images", "regression", "unlabelled")}


@pytest.fixture(params=["table", "images", "regression", "unlabelled"])
def result(results, request):
    return results[request.param]


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def test_the_report_stands_alone_and_opens_with_the_verdict(result):
    page = Page(result.report)
    assert not page.tags & {"script", "link", "iframe"}
    assert all(value.startswith("data:") for name, value in page.attributes if name in ("src", "href"))
    assert Page(result.report.partition("<body>")[2]).text.strip().startswith(result.diagnostics["verdict"])
    assert not re.search(r"\b(nan|inf|None)\b", re.sub(r'base64,[^"]+', "", result.report))


def test_the_report_gives_the_measured_figures(result):
    text, figures = Page(result.report).text, result.diagnostics
    for name in ("rmmd", "emmd", "dmmd"):
        assert f"{figures[name]:.3g}" in text
        assert f"{figures['random'][name]:.3g}" in text
    for expected in (*figures["notes"], *figures["losses"]):
        assert expected in text
    assert ("What learners make of them" in text) == (result.labels is not None)


def test_the_snippet_runs_on_the_download(result, tmp_path, monkeypatch):
    monkeypatch.chdir(result.save(tmp_path))
    namespace = {}
    exec(html.unescape(re.search(r"<pre><code>(.*)</code></pre>", result.report, re.DOTALL)[1]), namespace)
    assert len(namespace["model"].predict(result.points)) == 12


def test_names_stay_text(results):
    page = Page(results["table"].report)
    for name in (f"{MARKUP} size", f"{MARKUP} clay", f"{MARKUP}2", f"{MARKUP} id"):
        assert name in page.text
    assert "script" not in page.tags


def test_names_stay_text_in_the_verdict_the_scores_and_the_rules(tmp_path):
    random, tag = np.random.default_rng(0), "<script>"
    start = random.uniform(0, 100, 600)
    table = pd.DataFrame({f"{tag}start": start, f"{tag}end": start + random.exponential(0.2, 600)})
    table["kind"] = np.where(start > 70, f"{tag}rare", "common")
    table[:400].to_csv(train := tmp_path / f"{tag}train.csv", index=False)
    table[400:].to_csv(test := tmp_path / f"{tag}test.csv", index=False)
    result = decoct.distill(train, test=test, label="kind", method="bdc", m=40, effort="low")
    page = Page(result.report)
    for expected in (f"{tag}train.csv", f"tested on {tag}test.csv", f"class, “{tag}rare”", f"'{tag}start' is at most"):
        assert expected in page.text
    assert "script" not in page.tags
    summary = Page(summary_html(result.diagnostics | {"verdict": tag}))
    assert tag in summary.text


def test_each_class_shows_its_own_images_in_their_colours(results):
    strips = re.findall(r"<figcaption>(\w+) <small>.*?base64,([^\"]+)", results["images"].report, re.DOTALL)
    assert [name for name, _ in strips] == ["blue", "green", "red"]
    for name, png in strips:
        first = np.array(Image.open(io.BytesIO(base64.b64decode(png))))[:, :THUMBNAIL, :3]
        assert ["red", "green", "blue"][first.mean((0, 1)).argmax()] == name


def test_a_measured_p_shows_its_curve(results):
    assert "RMMD against p" in results["images"].report
    assert "RMMD against p" not in results["regression"].report


def test_a_notebook_shows_the_summary(result):
    page = Page(result._repr_html_())
    assert result.diagnostics["verdict"] in page.text
    assert not page.tags & {"html", "style", "script"}
