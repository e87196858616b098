"""Gathers a result's figures and pictures, and fills the templates."""

from math import prod
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from decoct.evaluation.report import charts, scatter, wording
from decoct.evaluation.report.charts import LineChart, line_chart
from decoct.evaluation.report.gallery import gallery
from decoct.evaluation.report.preview import Preview
from decoct.evaluation.report.verdict import Diagnostics, full_data, mean_scores, standing, verdict

if TYPE_CHECKING:
    from decoct.result import Result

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
_templates.filters.update(figure=wording.figure, score=wording.score, counted=wording.counted)
_templates.globals.update(line_box=charts, scatter_box=scatter, full_data=full_data, mmds=MMDS)


def render_report(result: "Result", preview: Preview) -> str:
    """The whole report, as HTML with no scripts and nothing to fetch."""
    diagnostics = result.diagnostics
    return _templates.get_template("report.html").render(
        **_headline(diagnostics),
        **_decoded(result, preview),
        options=result.options,
        classes=0 if result.classes is None else len(result.classes),
        is_table=result.preparation.is_table,
        scatter=scatter.scatter(result.points, result.labels, result.task, preview),
        width_charts=_width_charts(diagnostics),
        loss_charts=_loss_charts(diagnostics),
        p_charts=_p_charts(diagnostics),
    )


def summary_html(result: "Result") -> str:
    """The verdict and the main figures, as a fragment that takes a notebook's own styles."""
    return _templates.get_template("summary.html").render(_headline(result.diagnostics))


def _headline(diagnostics: Diagnostics) -> dict[str, Any]:
    return {
        "d": diagnostics,
        "verdict": verdict(diagnostics),
        "standing": standing(diagnostics),
        "mean": mean_scores(diagnostics),
    }


def _decoded(result: "Result", preview: Preview) -> dict[str, Any]:
    """Pictures for images; for all else the columns' distributions, and for a table some rows too."""
    if strips := gallery(result):
        return {"strips": strips, "distributions": [], "sample": None}
    # Imported here, so that the command line can print a verdict without loading pandas.
    from decoct.evaluation.report.columns import distributions, sample_rows

    return {
        "strips": [],
        "distributions": distributions(preview.rows, result.decoded),
        "columns": prod(result.decoded.shape[1:]),
        "sample": sample_rows(result.decoded) if result.preparation.is_table else None,
    }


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
        line_chart(f"Loss: {name}", "step", {"distilled": list(enumerate(values, 1))})
        for name, values in diagnostics["losses"].items()
    ]


def _p_charts(diagnostics: Diagnostics) -> list[LineChart | None]:
    curve = diagnostics.get("p_curve") or []
    return [
        line_chart(title, "latent width p", {"distilled": [(each["p"], each.get(key)) for each in curve]}, log_x=True)
        for key, title in (("rmmd", "RMMD against p"), ("score", "Held-out score against p"))
    ]
