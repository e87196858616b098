"""Gathers a result's figures and pictures, and fills the templates."""

from math import prod
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from decoct.evaluation import wording
from decoct.evaluation.verdict import Diagnostics, full_data, item_name, lead, mean_scores
from decoct.options import TRAITS
from decoct.result.report import charts, scatter
from decoct.result.report.charts import Curve, LineChart, line_chart
from decoct.result.report.distributions import distributions, shown_rows
from decoct.result.report.exhibits import Exhibits
from decoct.result.report.gallery import gallery

MMDS = {
    "dmmd": "The data against the decoded points: what is lost in all.",
    "emmd": "The encoded data against the points: what compressing loses.",
    "rmmd": "The data against its own reconstruction: what the encoder loses.",
}

_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(
    {name: getattr(wording, name) for name in ("figure", "score", "counted", "distance", "file_size")}
)
_templates.globals.update(line_box=charts, scatter_box=scatter, full_data=full_data, lead=lead, mmds=MMDS)
_templates.globals.update(
    metric_names=wording.METRIC_NAMES,
    lower_is_better=wording.LOWER_IS_BETTER,
    item_name=item_name,
    output_names=wording.OUTPUT_NAMES,
)


def render_report(
    diagnostics: Diagnostics, options: dict[str, Any], classes: np.ndarray | None, points: Exhibits, real: Exhibits
) -> str:
    """The whole report, as HTML with no scripts and nothing to fetch."""
    pictured, is_table = real.rows is None, not isinstance(points.rows, np.ndarray)
    return _templates.get_template("report.html").render(
        **_headline(diagnostics),
        options=options,
        method=TRAITS[diagnostics["method"]],
        classes=0 if classes is None else len(classes),
        strips=gallery(points.rows, points.labels, classes) if pictured else [],
        distributions=[] if pictured else distributions(real.rows, points.rows, real.distinct),
        columns=prod(points.rows.shape[1:]),
        sample=shown_rows(points.rows) if is_table else None,
        scatter=scatter.scatter(points, real, classes is not None),
        size_chart=_size_chart(diagnostics.get("m_curve", [])),
        width_charts=_width_charts(diagnostics),
        loss_charts=_loss_charts(diagnostics),
        p_charts=_p_charts(diagnostics),
    )


def summary_html(diagnostics: Diagnostics) -> str:
    """The verdict and the main figures, as a fragment that takes a notebook's own styles."""
    return _templates.get_template("summary.html").render(_headline(diagnostics))


def _headline(diagnostics: Diagnostics) -> dict[str, Any]:
    return {"d": diagnostics, "mean": mean_scores(diagnostics["scores"]) if "scores" in diagnostics else None}


def _size_chart(curve: list[dict[str, float]]) -> LineChart | None:
    curves: dict[str, Curve] = {
        role: [(each["m"], each[key]) for each in curve] for role, key in (("full", "full"), ("distilled", "score"))
    }
    return line_chart("Score against size", "rows in the set", curves, log_x=True, from_zero=False)


def _width_charts(diagnostics: Diagnostics) -> list[LineChart | None]:
    widths = diagnostics["widths"]
    return [
        line_chart(
            name.upper(),
            "kernel width, in median distances",
            {
                "random": [(each["factor"], each["random"].get(name)) for each in widths],
                "distilled": [(each["factor"], each[name]) for each in widths],
            },
            log_x=True,
        )
        for name in MMDS
    ]


def _loss_charts(diagnostics: Diagnostics) -> list[LineChart | None]:
    return [
        line_chart(
            f"Loss: {name}",
            "step",
            {"distilled": list(enumerate(values, 1))},
        )
        for name, values in diagnostics["losses"].items()
    ]


def _p_charts(diagnostics: Diagnostics) -> list[LineChart | None]:
    curve = diagnostics.get("p_curve") or []
    return [
        line_chart(title, "latent width p", {"distilled": [(each["p"], each.get(key)) for each in curve]}, log_x=True)
        for key, title in (("rmmd", "RMMD against p"), ("score", "Held-out score against p"))
    ]
