"""Rare classes, exact counts and extreme sizes, where the download is rows."""

from functools import partial

import numpy as np
import pytest

import decoct
from frames import rides

quick = partial(decoct.distill, effort="low", evaluate=False)
pytestmark = pytest.mark.parametrize("method", ["ld", "bdc"])


def test_a_class_of_20_rows_in_100_000_keeps_points_within_it(method):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100_000, 4))
    y = (x[:, 1] > 0).astype(int)
    x[-20:, 0], y[-20:] = 12 + 0.3 * x[-20:, 0], 2
    result = quick(x, y, method=method, m=60)
    rare = result.decoded[result.labels == 2, 0]
    assert len(rare) >= 2
    assert (np.abs(rare - 12) < 1.5).all()


def test_a_rare_class_far_from_the_only_other_is_not_moved_to_the_border(method):
    x, y = np.random.default_rng(1).normal(size=(4_000, 3)), np.arange(4_000) < 60
    x[y] -= 9
    result = quick(x, y, method=method, ipc=4)
    assert (np.abs(result.decoded[result.labels] + 9) < 3.5).all()


@pytest.mark.parametrize("output", ["synthetic", "rows"])
def test_ipc_is_exact(method, output):
    rows = quick(rides(600), label="paid", method=method, ipc=15, output=output).decoded
    assert rows.paid.value_counts().to_dict() == {"app": 15, "card": 15, "cash": 15}


@pytest.mark.parametrize("label", ["happy", "fare"])
def test_real_rows_are_distinct_and_keep_their_labels(method, label):
    real = rides(600)
    result = quick(real, label=label, method=method, m=120, output="rows")
    assert result.decoded.ride_id.is_unique
    assert len(result.decoded.merge(real)) == 120
    np.testing.assert_array_equal(result.labels, result.decoded[label])


@pytest.mark.parametrize("share", [0.3, 0.8])
def test_the_fit_can_be_cancelled_and_progress_never_falls(method, share):
    def stop(progress):
        if progress.stage == "compress" and progress.fraction >= np.quantile(fitting, share, method="lower"):
            raise decoct.Cancelled

    seen, job = [], partial(quick, rides(400)[["age", "tip", "happy"]], label="happy", method=method, m=20)
    job(progress=seen.append)
    fitting = [each.fraction for each in seen if each.stage == "compress"]
    assert fitting == sorted(fitting)
    with pytest.raises(decoct.Cancelled):
        job(progress=stop)


@pytest.mark.parametrize("output", ["synthetic", "rows"])
@pytest.mark.parametrize(("n", "m"), [(200, 200), (200, 195), (400, 290), (5, 3)])
def test_m_close_to_the_number_of_rows(method, output, n, m):
    rows = quick(rides(n), label="fare", method=method, m=m, output=output).decoded
    assert len(rows) == m
    assert output == "synthetic" or rows.ride_id.is_unique


@pytest.mark.parametrize("column", ["tip", "paid", "start"])
def test_a_table_of_one_column(method, column):
    real = rides(500)[[column, "happy"]]
    rows = quick(real, label="happy", method=method, m=20).decoded
    assert len(rows) == 20
    assert rows[column].between(real[column].min(), real[column].max()).all()


def test_a_single_row_with_a_response_is_scored(method):
    result = quick(rides(300)[["tip", "fare"]], label="fare", method=method, m=1, evaluate=True)
    assert "boosting" in result.diagnostics["scores"]["learners"]
