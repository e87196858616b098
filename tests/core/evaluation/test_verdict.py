import subprocess
import sys

import pytest

from decoct.evaluation.verdict import judge

OPTIONS = {"evaluate": True, "learner": "any", "keep": None, "output": "synthetic"}
AHEAD, LEVEL, BEHIND = (0.8, 0.6, 0.9), (0.695, 0.7, 0.9), (0.6, 0.7, 0.9)


def diagnostics(boosting=None, linear=AHEAD, scores=(), **changes):
    """Each learner is its (distilled, random, full) scores."""
    learners = {
        name: dict(zip(("distilled", "random", "full"), each or (), strict=False), noise=0.01, full_rows=57_000)
        for name, each in {"boosting": boosting, "linear": linear}.items()
    }
    scores = {
        **{"metric": "accuracy", "independent_rows": 3_000, "full_rows": 57_000, "learners": learners},
        **{"noise": 0.01, "constant": 0.1, "seen_share": 0, "crossing": [], **dict(scores)},
    }
    return {
        **{"rows": 60_000, "rows_held_out": 3_000, "method": "ld", "m": 100, "p": 32, "width": 784, "use": "decoded"},
        **{"rmmd": 0.03, "emmd": 0.001, "dmmd": 0.01, "uncertainty": {"dmmd": 0.002}, "random": {"dmmd": 0.04}},
        "bytes": {"input": 47_000_000, "output": 31_400, "model": 0},
        **({"scores": scores, "task": "classification"} if boosting else {"task": None}),
        **changes,
    }


def test_a_good_set_leads_with_its_rows_and_its_score():
    assert judge(diagnostics((0.9, 0.7, 0.92)), OPTIONS) == {
        "standing": "good",
        "verdict": "These 100 rows train 2 learners to a mean accuracy of 85.0%, against 65.0% from 100 random rows "
        "and 91.0% from all 57,000 training rows. The download, compact.zip, is 31.4 kB against the data's 47 MB.",
    }


@pytest.mark.parametrize(
    ("given", "standing", "words"),
    [
        (diagnostics(LEVEL), "good", "training rows. The download"),
        (diagnostics(BEHIND), "behind", "better for boosting (60.0% against 70.0%). Use this set only for the other"),
        (diagnostics(BEHIND, BEHIND), "behind", "Use random rows"),
        (diagnostics((0.8, 0.89, 0.9), (0.9, 0.89, 0.9)), "behind", "ask for fewer"),
        (diagnostics(BEHIND, method="bdc"), "behind", 'use method="ld"'),
        (diagnostics(AHEAD, scores={"metric": "mae", "constant": 2}), "behind", "(0.8 against 0.6)"),
        (diagnostics(LEVEL, LEVEL), "unclear", "within the noise. Raise holdout"),
        (diagnostics(*[(0.89, 0.89, 0.9)] * 2), "unclear", "within the noise. So many random rows do nearly as well"),
        (diagnostics(AHEAD, scores={"constant": 0.9}), "unclear", "constant guess, which scores 90.0%"),
        (diagnostics(AHEAD, scores={"independent_rows": 12}), "unclear", "rests on 12 independent test rows"),
        (diagnostics(AHEAD, scores={"full_rows": 20_000}), "good", "from 20,000 real rows"),
        (diagnostics(AHEAD, dmmd=0.5), "good", "training rows. The download"),  # LD is not judged by DMMD
        (diagnostics(method="bdc"), "good", "of 0.01, against 0.04 for 100 random rows"),
        (diagnostics(method="bdc", dmmd=0.0), "good", "of under 0.004, against"),
        (diagnostics(method="bdc", dmmd=0.05, use="points"), "behind", "try a larger p"),
        (diagnostics(method="bdc", dmmd=0.05), "behind", "try a higher effort"),  # p does not shape a table's rows
        (diagnostics(method="bdc", dmmd=0.039, p=784), "unclear", "try a higher effort"),
    ],
)
def test_the_standing_and_its_advice(given, standing, words):
    found = judge(given, OPTIONS)
    assert found["standing"] == standing
    assert words in found["verdict"]


def test_a_named_learner_decides_alone():
    given = diagnostics(BEHIND)
    given["scores"]["learners"]["boosting"]["aside"] = True
    found = judge(given, OPTIONS | {"learner": "linear"})
    assert found["standing"] == "good"
    assert "train the linear learner to an accuracy of 80.0%" in found["verdict"]


@pytest.mark.parametrize(("output", "advice"), [("synthetic", 'Try output="rows"'), ("rows", "Use random rows")])
def test_rows_that_a_classifier_tells_apart_are_red_whatever_their_mmd(output, advice):
    given = diagnostics(method="bdc", realism={"told_apart": {"auc": 0.9, "noise": 0.1}})
    found = judge(given, OPTIONS | {"output": output})
    assert found["standing"] == "behind"
    assert f"with an AUC of 0.90. {advice}." in found["verdict"]


def test_unscored_points_of_ld_are_never_green():
    assert judge(diagnostics(task="classification"), OPTIONS | {"evaluate": False})["standing"] == "unclear"


def test_the_verdict_loads_no_torch():
    code = "import sys, decoct.evaluation.verdict; assert not {'torch', 'pandas'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
