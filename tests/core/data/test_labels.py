import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import decoct
from decoct.data.fitting import fit_coder

FLAGS = np.random.default_rng(0).random((60, 5)) < 0.4
NAMES = [*"abcde"]


@pytest.fixture
def tagged(rng):
    a, b, c, d, e = FLAGS.T
    spelt = {"a": a, "b": b.astype(np.int8), "c": np.where(c, "Yes", "No"), "d": d * 1.0}
    return pd.DataFrame({"x": rng.normal(size=60).round(2), **spelt, "e": pd.Categorical(np.where(e, "y", "n"))})


def test_yes_or_no_columns_are_booleans_and_come_back_in_their_own_spellings(prepare, tagged):
    job = prepare(tagged, label=NAMES)
    assert job.source.labels.dtype == bool
    np.testing.assert_array_equal(job.source.labels, FLAGS)
    coder = fit_coder(job.preparation, job.rows)
    for rows in (job.rows, job.preparation.restore(job.numbers, FLAGS), coder.write(coder.read(job.rows), FLAGS)):
        assert_frame_equal(rows, tagged)
    for labels in (FLAGS, 0.2 + 0.5 * FLAGS):
        np.testing.assert_array_equal(job.preparation.shown_labels(tagged, labels), FLAGS)


def test_an_answer_that_a_column_never_gives_is_spelt_like_the_other(prepare, tagged):
    job = prepare(tagged.assign(c="NO"), label=NAMES)
    assert set(job.preparation.restore(job.numbers, FLAGS)["c"]) == {"NO", "YES"}


def test_flags_in_an_array_or_given_apart(prepare, tagged):
    x = np.c_[tagged["x"], FLAGS]
    within, apart = prepare(x, label=[1, 2, 3, 4, 5]), prepare(tagged[["x"]], tagged[["c", "e"]])
    assert within.source.labels.dtype == apart.source.labels.dtype == bool
    np.testing.assert_array_equal(within.preparation.restore(within.numbers, FLAGS)[:, 1:], FLAGS)
    for rows in (apart.rows, apart.preparation.restore(apart.numbers, apart.source.labels)):
        assert rows.to_dict("list") == tagged[["x", "c", "e"]].to_dict("list")


def test_regression_and_other_values_keep_their_numbers(prepare, tagged):
    assert prepare(tagged, label=["b", "d"], task="regression").source.labels.dtype.kind == "f"
    assert prepare(tagged.assign(d=FLAGS[:, 3] * 2), label=["b", "d"]).source.labels.max() == 2


def test_a_job_writes_the_flags_as_they_were_spelt(tagged):
    decoded = decoct.distill(tagged, method="bdc", label=NAMES, m=12, effort="low", evaluate=False).decoded
    assert decoded.dtypes.astype(str).tolist() == tagged.dtypes.astype(str).tolist()
    assert set(decoded["c"]) == {"Yes", "No"}


def test_labels_that_differ_only_in_case_are_named(prepare, rng):
    frame = pd.DataFrame({"x": rng.random(41), "y": [*["leave", "stay"] * 20, "LEAVE"]})
    assert "separate classes: 'LEAVE', 'leave'." in prepare(frame, label="y").notes


def test_a_workbooks_merged_cells_are_filled_down(prepare, tmp_path):
    frame = pd.DataFrame({"y": [*"aaabbc"], "part": [*"pqrpqp"], "x": [1.5, None, 2, 3, 4, 5]})
    frame.set_index(["y", "part"]).to_excel(tmp_path / "a.xlsx", merge_cells=True, startrow=2)
    assert_frame_equal(prepare(tmp_path / "a.xlsx", label="y").rows, frame)
