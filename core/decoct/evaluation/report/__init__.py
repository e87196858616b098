"""The report: one self-contained page that says whether the points can stand in for the data. Needs no torch."""

from decoct.evaluation.report.page import render_report, summary_html
from decoct.evaluation.report.preview import Preview

__all__ = ["Preview", "render_report", "summary_html"]
