from functools import partial

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.neighbors import KNeighborsClassifier

import decoct

X, CLUMP = make_blobs(4500, 4, centers=64, cluster_std=0.4, random_state=0)
Y = CLUMP % 4
kept = partial(decoct.distill, X[:1500], Y[:1500], method="ld", learner="neighbours", effort="low")


@pytest.fixture(scope="module")
def result():
    return kept(keep=0.9, test=(X[1500:], Y[1500:]))


def test_the_set_is_the_smallest_tried_that_keeps_the_score(result):
    curve, m = result.diagnostics["m_curve"], len(result.points)
    assert m == result.options["m"] == min(each["m"] for each in curve if each["kept"] >= 0.9)
    assert m < 1.5 * max(each["m"] for each in curve if each["m"] < m)
    ours, full = (
        KNeighborsClassifier().fit(*rows).score(X[1500:], Y[1500:]) - 0.25
        for rows in ((result.decoded, result.labels), (X[:1500], Y[:1500]))
    )
    assert ours / full > 0.86
    assert 'id="sizes"' in result.report


def test_the_test_rows_have_no_say_in_the_size(result):
    other = kept(keep=0.9, test=(X[1500:], Y[:3000]))
    np.testing.assert_array_equal(other.points, result.points)


def test_a_share_out_of_reach_gives_the_best_set_and_says_so():
    figures = kept(keep=0.99, limits=decoct.Limits(m=16)).diagnostics
    assert figures["standing"] != "good"
    assert "No set of up to 16 rows kept 99% of the score" in figures["verdict"]
