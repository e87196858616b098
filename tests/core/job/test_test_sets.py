from functools import partial

import numpy as np
import pandas as pd
import pytest

import decoct

quick = partial(decoct.distill, method="ld", m=20, effort="low", label="y")
X = np.random.default_rng(0).normal(size=(500, 3)).round(4)
TABLE = pd.DataFrame(X, columns=[*"abc"]).assign(y=np.where(X[:, 0] > 0, "up", "down"))
TRAIN, TEST = TABLE[:400], TABLE[400:]


@pytest.fixture(scope="module")
def clean():
    return quick(TRAIN, test=TEST).diagnostics["scores"]


def test_a_workbooks_other_sheet_is_the_test_set(clean, tmp_path):
    with pd.ExcelWriter(book := tmp_path / "book.xlsx") as writer:
        TRAIN.to_excel(writer, sheet_name="train", index=False)
        TEST.to_excel(writer, sheet_name="test", index=False)
    figures = quick(book, sheet="train", test=book, test_options={"sheet": "test"}).diagnostics
    assert figures["scores"] == clean
    assert figures["data"] == figures["test"] == "book.xlsx"
    same = quick(book, sheet="train", test=book, test_options={"sheet": "train"}).diagnostics
    assert same["standing"] == "unclear"
    assert "100% of the test rows are in the training data" in same["verdict"]


def test_the_training_files_layout_is_not_forced_on_the_test_file(clean, tmp_path):
    (tmp_path / "train.csv").write_text("Exported\nby hand\n" + TRAIN.to_csv(index=False, sep=";"))
    TEST.to_csv(tmp_path / "test.csv", index=False)
    result = quick(tmp_path / "train.csv", skip_lines=2, test=tmp_path / "test.csv")
    assert result.diagnostics["scores"] == clean
    assert "train.csv" in result.report
    assert "test.csv" in result.report


def test_a_test_set_of_withheld_labels_is_refused():
    with pytest.raises(decoct.InputError, match=r"test set cannot be used.*-1"):
        quick(TRAIN.assign(y=1 * (TRAIN["a"] > 0)), test=TEST.assign(y=-1))


def test_labels_that_the_training_data_lacks_are_refused_by_name(tmp_path):
    TEST.assign(y=TEST["y"] + ".").to_csv(tmp_path / "test.csv", index=False)
    with pytest.raises(decoct.InputError, match=r"'test\.csv' cannot be used.*'down\.', 'up\.'.*That has 'down', 'up'"):
        quick(TRAIN, test=tmp_path / "test.csv")
