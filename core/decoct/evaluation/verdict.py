"""The plain answer to "can I trust these few points in place of my data?", from the measured figures."""

from dataclasses import dataclass
from math import sqrt
from statistics import fmean
from typing import Any, Literal

from decoct.evaluation.wording import counted, figure, score
from decoct.options import TRAITS

Diagnostics = dict[str, Any]
Standing = Literal["better", "unclear", "no better"]

TRAINED_ON = ("distilled", "random", "full")


@dataclass(frozen=True)
class MeanScores:
    """The learners' mean score, by what they were trained on."""

    metric: str
    distilled: float
    random: float
    full: float
    standard_error: float  # of `distilled`, from the number of test rows


def mean_scores(diagnostics: Diagnostics) -> MeanScores | None:
    """The mean over the learners that could be trained on all three sets; None where there are none."""
    scores = diagnostics.get("scores") or {"learners": {}}
    complete = [each for each in scores["learners"].values() if all(each.get(key) is not None for key in TRAINED_ON)]
    if not complete:
        return None
    distilled, random, full = (fmean(each[key] for each in complete) for key in TRAINED_ON)
    # An accuracy is a binomial share. 1 - R² is a mean of squared errors, whose relative variance is about 2 / n.
    variance = distilled * (1 - distilled) if scores["metric"] == "accuracy" else 2 * (1 - distilled) ** 2
    return MeanScores(scores["metric"], distilled, random, full, sqrt(variance / scores["test_rows"]))


def standing(diagnostics: Diagnostics) -> Standing:
    """How the set compares with as many random rows: by the learners' scores, or without them by DMMD."""
    if scores := mean_scores(diagnostics):
        gain, noise = scores.distilled - scores.random, scores.standard_error
    else:
        gain, noise = diagnostics["random"]["dmmd"] - diagnostics["dmmd"], diagnostics["uncertainty"]["dmmd"] or 0
    if gain <= 0:
        return "no better"
    return "better" if gain > noise else "unclear"


def verdict(diagnostics: Diagnostics) -> str:
    """One sentence on size and quality. Unless the set clearly beats random rows, a second says what to try."""
    sentence = f"{_size(diagnostics)}, and {_quality(diagnostics)}."
    match standing(diagnostics):
        case "better":
            return sentence
        case "unclear":
            measure = "measure on more rows (a larger holdout, or a test set)"
            return f"{sentence} The lead over random rows is within the noise: {measure}, or {_remedy(diagnostics)}."
        case "no better":
            return f"{sentence} That is no better than random rows: {_remedy(diagnostics)}."


def _size(diagnostics: Diagnostics) -> str:
    sizes = diagnostics["bytes"]
    subject = f"This set of {counted(diagnostics['m'], 'point')}"
    data = f"the {diagnostics['rows']:,} rows it came from"
    if sizes["ratio"] > 1:
        return f"{subject} is {figure(sizes['ratio'])} times smaller than {data}"
    if (alone := sizes["input"] / (sizes["points"] + sizes["labels"])) > 1:
        return f"{subject} is {figure(alone)} times smaller than {data} (but no smaller with its encoder counted)"
    return f"{subject} is no smaller in bytes than {data}"


def _quality(diagnostics: Diagnostics) -> str:
    scores = mean_scores(diagnostics)
    if scores is None:
        ours, random = figure(diagnostics["dmmd"]), figure(diagnostics["random"]["dmmd"])
        return f"its distance from the data (DMMD, lower is better) is {ours}, against {random} for as many random rows"
    ours, random, full = (score(each, scores.metric) for each in (scores.distilled, scores.random, scores.full))
    reached = f"{ours} accuracy" if scores.metric == "accuracy" else f"an R² of {ours}"
    return (
        f"learners trained on it average {reached}, "
        f"against {full} from {full_data(diagnostics)} and {random} from as many random rows"
    )


def full_data(diagnostics: Diagnostics) -> str:
    """What the learners' "full" scores were trained on, which for a large data set is a sample."""
    rows = diagnostics["scores"]["full_rows"]
    is_sample = rows < diagnostics["rows"] - diagnostics["rows_held_out"]
    return f"{rows:,} real rows" if is_sample else "the full data"


def _remedy(diagnostics: Diagnostics) -> str:
    keeps_distribution = TRAITS[diagnostics["method"]].keeps_distribution
    if keeps_distribution and mean_scores(diagnostics):
        return "try method ld, which is made for training learners"
    loses_in_encoding = diagnostics["p"] < diagnostics["width"] and diagnostics["rmmd"] > diagnostics["emmd"]
    if loses_in_encoding:
        return "try a larger p, another encoder or a higher effort"
    if not keeps_distribution and not mean_scores(diagnostics):
        return "try method bdc to keep the distribution, or turn evaluate on to judge LD by its learners"
    return "try a higher effort or a smaller set, where distilling gains most"
