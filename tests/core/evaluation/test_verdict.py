import subprocess
import sys

import pytest

from decoct.evaluation.verdict import standing, verdict


def diagnostics(*learners, metric="accuracy", test_rows=10_000, full_rows=57_000, **changes):
    """Each learner is its (distilled, random, full) scores."""
    named = {str(at): dict(zip(("distilled", "random", "full"), each, strict=True)) for at, each in enumerate(learners)}
    scores = {"metric": metric, "test_rows": test_rows, "full_rows": full_rows, "learners": named}
    return {
        **{"rows": 60_000, "rows_held_out": 3_000, "method": "ld", "m": 100, "p": 32, "width": 784},
        **{"rmmd": 0.03, "emmd": 0.001, "dmmd": 0.01, "uncertainty": {"dmmd": 0.002}, "random": {"dmmd": 0.04}},
        "bytes": {"ratio": 1234.5},
        **({"scores": scores} if learners else {}),
        **changes,
    }


def test_a_good_set_gets_one_sentence_with_the_mean_scores():
    assert verdict(diagnostics((0.8, 0.6, 0.9), (0.9, 0.7, 0.92), (None, 0.1, 0.1))) == (
        "This set of 100 points is 1,234 times smaller than the 60,000 rows it came from, and learners trained on it "
        "average 85.0% accuracy, against 91.0% from the full data and 65.0% from as many random rows."
    )


def test_a_sample_is_not_called_the_full_data():
    assert "0.700 from 20,000 real rows" in verdict(diagnostics((0.6, 0.2, 0.7), metric="r2", full_rows=20_000))


def test_without_learners_the_distance_speaks():
    assert verdict(diagnostics()).endswith("is 0.01, against 0.04 for as many random rows.")


def test_a_set_that_saves_no_bytes_says_so():
    sizes = {"input": 1000, "points": 90, "labels": 10, "ratio": 0.4}
    said = verdict(diagnostics(bytes=sizes))
    assert "10 times smaller than the 60,000 rows it came from (but no smaller with its encoder counted)" in said
    assert "is no smaller in bytes" in verdict(diagnostics(bytes={**sizes, "points": 2000}))


@pytest.mark.parametrize(
    ("given", "expected", "advice"),
    [
        (diagnostics((0.7, 0.7, 0.9)), "no better", "no better than random rows: try a larger p"),
        (diagnostics((0.6, 0.7, 0.9), p=784), "no better", "try a higher effort"),
        (diagnostics((0.6, 0.7, 0.9), method="bdc"), "no better", "try method ld"),
        (diagnostics(dmmd=0.05, p=784), "no better", "try method bdc"),
        # On 100 rows, an accuracy of 0.8 has a standard error of 0.04.
        (diagnostics((0.8, 0.77, 0.9), test_rows=100), "unclear", "within the noise"),
        (diagnostics((0.8, 0.75, 0.9), test_rows=100), "better", "random rows."),
        (diagnostics(dmmd=0.039), "unclear", "within the noise"),
    ],
)
def test_the_standing_against_random_rows(given, expected, advice):
    assert standing(given) == expected
    assert advice in verdict(given)


def test_the_verdict_loads_no_torch():
    code = "import sys, decoct.evaluation.verdict; assert not {'torch', 'pandas'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
