"""The plain answer to "can I trust these few rows in place of my data?", from the measured figures."""

from dataclasses import dataclass
from statistics import fmean
from typing import Any, Literal

from decoct.evaluation.wording import (
    LOWER_IS_BETTER,
    METRIC_NAMES,
    OUTPUT_NAMES,
    counted,
    distance,
    figure,
    file_size,
    score,
)
from decoct.options import TRAITS

Diagnostics = dict[str, Any]
Standing = Literal["good", "unclear", "behind"]

TRAINED_ON = ("distilled", "random", "full")
FEWEST_INDEPENDENT = 30  # test rows, not counting equal ones or a group's others, that a score says anything on
MOSTLY_SEEN = 0.5  # with this share of its rows in the training data, a test set measures only memory
NEARLY_ALL = 0.9  # of the full data's lead over a constant guess: with that, random rows leave little to gain
MORE_TEST_ROWS = "Raise holdout, or give a test set."
RANDOM_WILL_DO = "So many random rows do nearly as well as all of them: use those, or ask for fewer."


@dataclass(frozen=True)
class Finding:
    """A reason why the verdict is not good, with what to do about it."""

    standing: Standing
    words: str


def mean_scores(scores: dict[str, Any]) -> dict[str, float]:
    """The verdict's scores, by what the learners were trained on."""
    learners = [each for each in scores["learners"].values() if not each.get("aside")]
    return {key: fmean(each[key] for each in learners) for key in TRAINED_ON}


def lead(figures: dict[str, Any], metric: str, over: str = "random", of: str = "distilled") -> float:
    return (figures[of] - figures[over]) * (-1 if metric in LOWER_IS_BETTER else 1)


def judge(d: Diagnostics, options: dict[str, Any]) -> dict[str, str]:
    """The diagnostics' `verdict` and `standing`."""
    keeps_distribution = TRAITS[d["method"]].keeps_distribution
    findings = [*_learning(d, options, keeps_distribution), *(_distribution(d, options) if keeps_distribution else ())]
    standing = next((each for each in ("behind", "unclear") if any(one.standing == each for one in findings)), "good")
    headline = _scores(d) if "scores" in d else _distance(d) if keeps_distribution else f"{_subject(d)} not scored."
    return {"verdict": " ".join([headline, *(each.words for each in findings), _size(d)]), "standing": standing}


def item_name(d: Diagnostics) -> str:
    """What the user trains on."""
    return "point" if d["use"] == "points" else "image" if d.get("image_shape") else "row"


def _subject(d: Diagnostics, singular: str = "was", plural: str = "were") -> str:
    noun = item_name(d)
    return f"This {noun} {singular}" if d["m"] == 1 else f"These {d['m']:,} {noun}s {plural}"


def _scores(d: Diagnostics) -> str:
    scores, metric = d["scores"], d["scores"]["metric"]
    learners = {name: each for name, each in scores["learners"].items() if not each.get("aside")}
    ours, random, full = (score(each, metric) for each in mean_scores(scores).values())
    measure = METRIC_NAMES[metric]
    who = f"the {next(iter(learners))} learner to {'an' if measure[0] in 'aAR' else 'a'}"
    who = f"{len(learners)} learners to a mean" if len(learners) > 1 else who
    fewer = [name for name, each in learners.items() if each["full_rows"] < scores["full_rows"]]
    everything = full_data(d) + (f" (fewer for {_and(fewer)})" if fewer else "")
    if len(fewer) == len(learners):
        most = max(each["full_rows"] for each in learners.values())
        everything = f"up to {most:,} {'earlier and new' if 'previous' in d else 'real'} rows"
    drawn = counted(d["m"], "random image" if item_name(d) == "image" else "random row")
    words = (
        f"{_subject(d, 'trains', 'train')} {who} {measure} of {ours}, "
        f"against {random} from {drawn} and {full} from {everything}."
    )
    if outputs := next(iter(learners.values())).get("outputs"):
        words += f" That is on {outputs:,} of the {OUTPUT_NAMES[d['task']]}."
    if d["task"] == "multilabel":
        words += " Each score is a mean over the labels."
    if d.get("weighted"):
        words += " Rows count by their weights."
    if "previous" in d:
        tested = "the test set" if d["test"] else "new rows only, so they do not show what is kept of the earlier ones"
        words += f" The scores are on {tested}."
    if d["use"] == "points":
        words += " These scores are for training on the points, with new rows passed through encode."
    return words


def full_data(d: Diagnostics) -> str:
    """What the learners' "full" scores were trained on, which for a very large data set is a sample."""
    if "previous" in d:
        return f"{d['scores']['full_rows']:,} rows of the earlier set and the new data"
    rows, is_sample = d["scores"]["full_rows"], d["scores"]["full_rows"] < d["rows"] - d["rows_held_out"]
    return f"{rows:,} real rows" if is_sample else f"all {rows:,} training rows"


def _distance(d: Diagnostics) -> str:
    rows = "weighted rows" if d.get("weighted") else "rows"
    updated = " That is from the earlier set and the new rows together." if "previous" in d and not d["test"] else ""
    return (
        f"{_subject(d, 'stands', 'stand')} for {d['rows']:,} {rows}, at a distance (DMMD, lower is closer) of "
        f"{distance(d, 'dmmd')}, against {figure(d['random']['dmmd'])} for {counted(d['m'], 'random row')}.{updated}"
    )


def _size(d: Diagnostics) -> str:
    sizes = d["bytes"]
    model = f", and needs a pretrained model of {file_size(sizes['model'])}" if sizes["model"] else ""
    output, given = file_size(sizes["output"]), file_size(sizes["input"])
    return f"The download, compact.zip, is {output} against the data's {given}{model}."


def _learning(d: Diagnostics, options: dict[str, Any], keeps_distribution: bool) -> list[Finding]:
    if "scores" not in d:
        if not options["evaluate"]:
            off = Finding("unclear", "Turn evaluate on to learn whether they beat random rows.")
            return [*_keeping(d, options), *([] if keeps_distribution else [off])]
        return [Finding("unclear", f"There are too few test rows to score learners on. {MORE_TEST_ROWS}")] * bool(
            d["task"]
        )
    scores, metric = d["scores"], d["scores"]["metric"]
    if scores["seen_share"] >= MOSTLY_SEEN:
        seen = f"{scores['seen_share']:.0%} of the test rows are in the training data"
        return [Finding("unclear", f"That says nothing, since {seen}. Give other rows, or another sheet.")]
    if scores["independent_rows"] < FEWEST_INDEPENDENT:
        rows = counted(scores["independent_rows"], "independent test row")
        return [Finding("unclear", f"That cannot be trusted, since it rests on {rows}. {MORE_TEST_ROWS}")]
    mean = {**mean_scores(scores), "constant": scores["constant"]}
    constant = f"a constant guess, which scores {score(scores['constant'], metric)}"
    if max(lead(mean, metric, "constant", each) for each in TRAINED_ON) <= scores["noise"]:
        return [
            Finding("unclear", f"None of these is clearly better than {constant}. Check the label and the columns.")
        ]

    findings = _keeping(d, options)
    behind = [
        f"{name} ({_beside(each, metric)})"
        for name, each in scores["learners"].items()
        if options["learner"] in ("any", name) and -lead(each, metric) > each["noise"]
    ]
    if behind:
        findings.append(
            Finding("behind", f"Random rows are better for {_and(behind)}. {_remedy(d, mean, keeps_distribution)}")
        )
    elif lead(mean, metric, "constant") <= 0:
        findings.append(Finding("unclear", f"That is no better than {constant}. Ask for more rows."))
    elif lead(mean, metric) <= scores["noise"] and not keeps_distribution:
        remedy = RANDOM_WILL_DO if _random_will_do(mean, metric) else MORE_TEST_ROWS
        findings.append(Finding("unclear", f"The difference from random rows is within the noise. {remedy}"))
    if decoded := scores.get("decoded"):
        words = f"On the decoded points themselves, a {decoded['learner']} scores {_beside(decoded, metric)}"
        if -lead(decoded, metric) > decoded["noise"]:
            findings.append(
                Finding("unclear", f'{words} from random rows: train on the points, or give output="rows".')
            )
        else:
            findings.append(Finding("good", f"{words} from random rows."))
    for name in scores["crossing"]:
        words = f"Many test rows share their {name!r:.60} with training rows, which may flatter these scores"
        findings.append(Finding("unclear", f"{words}: give it as group."))
    return findings


def _keeping(d: Diagnostics, options: dict[str, Any]) -> list[Finding]:
    if not options["keep"] or (best := max(each["kept"] for each in d["m_curve"])) >= options["keep"]:
        return []
    sizes = f"No set of up to {d['m_curve'][-1]['m']:,} rows kept {100 * options['keep']:g}% of the score"
    return [
        Finding("unclear", f"{sizes}. This is the best, at {best:.0%}: lower keep, or raise effort to try larger sets.")
    ]


def _random_will_do(mean: dict[str, float], metric: str) -> bool:
    return lead(mean, metric, "constant", "random") >= NEARLY_ALL * lead(mean, metric, "constant", "full")


def _remedy(d: Diagnostics, mean: dict[str, float], keeps_distribution: bool) -> str:
    metric = d["scores"]["metric"]
    if keeps_distribution:
        return 'For training learners, use method="ld".'
    if _random_will_do(mean, metric):
        return RANDOM_WILL_DO
    if lead(mean, metric) > d["scores"]["noise"]:
        return "Use this set only for the other learners, or name yours with learner."
    return "Try a higher effort." if d["use"] == "points" else "Use random rows, or try a higher effort."


def _distribution(d: Diagnostics, options: dict[str, Any]) -> list[Finding]:
    findings, faults, realism = [], [], d.get("realism", {})
    if (gain := d["random"]["dmmd"] - d["dmmd"]) <= d["uncertainty"]["dmmd"]:
        loses_in_encoding = d["use"] == "points" and d["p"] < d["width"] and d["rmmd"] > d["emmd"]
        remedy = "a larger p, or another encoder" if loses_in_encoding else "a higher effort, or a smaller set"
        standing: Standing = "behind" if gain < -d["uncertainty"]["dmmd"] else "unclear"
        findings.append(Finding(standing, f"They are no closer to the data than random rows: try {remedy}."))
    if (columns := realism.get("columns")) and columns["distilled"] - columns["random"] > columns["noise"]:
        worst = max(columns["each"], key=lambda each: each["distilled"] - each["random"])
        faults.append(f"their columns match the data's worse than random rows do, {worst['name']!r:.60} most")
    if broken := [each for each in realism.get("rules", ()) if each["data"] - each["distilled"] > each["noise"]]:
        others = f", and they break {counted(len(broken) - 1, 'other rule')}" if broken[1:] else ""
        faults.append(f"{1 - broken[0]['distilled']:.0%} of them break the rule that {broken[0]['rule']}{others}")
    if (told := realism.get("told_apart")) and told["auc"] - 0.5 > told["noise"]:
        faults.append(f"a classifier tells them from real rows with an AUC of {told['auc']:.2f}")
    if faults:
        are_real = options["output"] == "rows"
        words = f"They do not pass for {'a sample of the' if are_real else 'real'} rows: {'; '.join(faults)}."
        findings.append(Finding("behind", words + (" Use random rows." if are_real else ' Try output="rows".')))
    return findings


def _beside(figures: dict[str, Any], metric: str) -> str:
    return f"{score(figures['distilled'], metric)} against {score(figures['random'], metric)}"


def _and(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
