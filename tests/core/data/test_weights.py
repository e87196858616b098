import numpy as np
import pandas as pd
import pytest

from decoct.data.opening import open_source, read_rows
from decoct.data.weights import read_weights
from decoct.errors import InputError
from decoct.options import Options


@pytest.fixture
def table(rng):
    return pd.DataFrame({"a": rng.normal(size=40), "w": rng.integers(0, 9, 40), "b": rng.random(40), "y": [0, 1] * 20})


def as_test_set(data, job, **options):
    return open_source(data, None, Options(method="bdc", **options), like=job.preparation)


def test_a_weight_column_is_no_feature_and_follows_the_kept_rows(prepare, table):
    table.loc[3, ["w", "y"]] = np.nan
    job = prepare(table, label="y", weight="w")
    assert job.source.weights.dtype == np.float64
    assert job.source.weights.tolist() == table["w"].drop(3).tolist()
    assert list(job.rows) == list(job.preparation.restore(job.numbers, job.source.labels)) == ["a", "b", "y"]
    assert prepare(table, label="y").source.weights is None


@pytest.mark.parametrize("form", [pd.DataFrame.copy, pd.DataFrame.to_numpy], ids=["table", "array"])
def test_new_data_need_not_have_the_weights(prepare, table, form):
    job, without = prepare(form(table), label=3, weight=1), form(table.drop(columns="w"))
    assert job.source.weights.tolist() == table["w"].tolist()
    assert as_test_set(form(table), job, label=3, weight=1).weights.tolist() == table["w"].tolist()
    test = as_test_set(without, job, label=3, weight=1)
    assert (test.weights, test.labels.tolist()) == (None, table["y"].tolist())
    np.testing.assert_array_equal(job.preparation.apply(read_rows(without, job.preparation)), job.numbers)


def test_an_array_without_its_label_is_not_taken_for_one_without_its_weights(prepare, table):
    with pytest.raises(InputError, match="seem to lack the label"):
        prepare(table.to_numpy(), label=3, weight=1).preparation.apply(table.to_numpy()[:, :3])


def test_a_position_means_the_training_datas_column_in_a_reordered_test_set(prepare, table):
    test = as_test_set(table.iloc[:, ::-1], prepare(table, label=-1, weight=1), label=-1, weight=1)
    assert (test.weights.tolist(), test.labels.tolist()) == (table["w"].tolist(), table["y"].tolist())


@pytest.mark.parametrize(
    ("cell", "words"),
    [(-1, "'w' has -1 in data row 5"), (None, "'w' has nothing in data row 5"), ("x", "'x'"), (np.inf, "data row 5")],
)
def test_a_bad_weight_is_refused_by_its_cell(prepare, table, cell, words):
    with pytest.raises(InputError, match=words):
        prepare(table.assign(w=[1, 2, 3, 4, cell] * 8), weight="w")


@pytest.mark.parametrize(
    ("given", "words"), [([0, 0, 5], "0 in every row"), ([1, 2], r"shape \(2,\), for 3 rows"), ([1, -2, 1], "row 2")]
)
def test_an_array_of_weights_is_checked_on_the_kept_rows(given, words):
    with pytest.raises(InputError, match=words):
        read_weights(given, 3, kept=np.array([0, 1]))


def test_the_weight_cannot_be_the_label(prepare, table):
    with pytest.raises(InputError, match="'w' is named by more than one"):
        prepare(table, label="w", weight="w")


def test_an_arff_files_own_weights(prepare, saved):
    head = "@relation r\n@attribute a real\n@attribute c {x,y}\n@data\n"
    job = prepare(saved(head + "1,x,{5}\n2,y\n3,?, {2}\n{0 4, 1 y}, {0.5}\n5 x {0}\n", "a.arff"), label=-1)
    assert job.source.weights.tolist() == [5, 1, 0.5, 0]
    assert job.rows.to_dict("list") == {"a": [1, 2, 4, 5], "c": ["x", "y", "y", "x"]}
