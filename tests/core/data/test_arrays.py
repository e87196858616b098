import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy import sparse

from decoct.data.arrays import dense
from decoct.data.opening import read_rows, take_rows
from decoct.errors import InputError


def test_columns_in_different_units_are_standardised(prepare, rng):
    x = rng.normal(size=(500, 3)) * [1e-4, 1, 1e6] + [0, 5, -3e6]
    np.testing.assert_allclose(prepare(x).numbers, (x - x.mean(0)) / x.std(0), atol=1e-5)


@pytest.mark.parametrize("factor", [1e-3, 1e3])
def test_one_column_in_another_unit_counts_in_wide_data(prepare, rng, factor):
    x = rng.normal(size=(500, 60))
    x[:, 7] *= factor
    np.testing.assert_allclose(prepare(x).numbers.std(0), 1, atol=1e-3)


def pixels(rng):
    lit = rng.random((600, 100)) < np.r_[np.full(20, 0.005), np.full(80, 0.6)]
    return (lit * rng.integers(0, np.r_[np.full(20, 9), np.full(80, 256)], lit.shape)).astype(np.uint8)


def embedding(rng):
    return rng.normal(size=(600, 64)) * np.linspace(0.1, 2, 64)


@pytest.mark.parametrize("make", [pixels, embedding])
@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame])
def test_pixels_and_embeddings_keep_one_scale(prepare, rng, make, container):
    x = make(rng)
    x = x[:, x.std(0) > 0]
    factors = prepare(container(x)).numbers.std(0) / x.std(0)
    np.testing.assert_allclose(factors, factors[0], rtol=1e-3)


def test_the_scale_option_overrules_the_numbers(prepare, rng):
    np.testing.assert_allclose(prepare(embedding(rng), scale="columns").numbers.std(0), 1, atol=1e-3)
    spreads = prepare(rng.normal(size=(2000, 2)) * [1, 100], scale="common").numbers.std(0)
    assert spreads[1] / spreads[0] == pytest.approx(100, rel=0.1)


def test_an_outlier_does_not_flatten_its_column(prepare, rng):
    x = rng.normal(size=(1000, 2)) * [1, 10]
    x[0, 0] = 1e12
    job = prepare(x)
    assert job.numbers[1:, 0].std() == pytest.approx(1, abs=0.1)
    assert job.numbers[0, 0] < 40
    np.testing.assert_allclose(job.preparation.restore(job.numbers), x, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("offset", [np.float64(1.7e12), np.int64(17 * 10**17), np.uint64(2**63)])
def test_a_large_offset_costs_no_precision(prepare, rng, offset):
    steps = rng.integers(0, 1000, (300, 2))
    x = steps.astype(offset.dtype) + offset
    job = prepare(x, scale="columns")
    np.testing.assert_allclose(job.numbers, (steps - steps.mean(0)) / steps.std(0), atol=1e-5)
    assert (job.preparation.restore(job.numbers) == x).all()


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.data(), st.sampled_from(["u1", "i2", ">i4", "?", "f2", "f4", "f8"]))
def test_any_array_comes_back_and_any_point_is_valid(prepare, data, dtype):
    shape = arrays.array_shapes(min_dims=1, max_dims=4, max_side=5)
    x = data.draw(arrays.arrays("i2", shape, elements=st.integers(0, 200))).astype(dtype)
    job = prepare(x)
    back = job.preparation.restore(job.numbers)
    assert (back.shape, back.dtype.name) == (x.shape, x.dtype.name)
    np.testing.assert_allclose(back.astype(float), x.astype(float), atol=1e-3)
    wild = job.preparation.restore(np.random.default_rng(0).normal(size=(9, job.preparation.width)) * 1e4)
    assert x.min() <= wild.min() <= wild.max() <= x.max()


def test_few_valued_columns_snap_to_every_value_they_have(prepare, rng):
    x = np.c_[rng.choice([0, 0.5, 7], 60_000), rng.normal(size=60_000) * 50]
    x[31, 0] = 3
    job = prepare(x)
    points = np.linspace(job.preparation.domain.low, job.preparation.domain.high, 200)
    assert set(job.preparation.restore(points)[:, 0]) == {0, 0.5, 3, 7}
    assert len(set(job.preparation.restore(points)[:, 1])) == 200


@pytest.mark.parametrize("shape", [(6, 5), (6, 5, 3), (3, 6, 5), (1, 6, 5)])
@pytest.mark.parametrize("white", [255, 1.0])
def test_images_become_flat_rows_with_channels_last(prepare, rng, shape, white):
    levels = rng.integers(0, 256, (20, *shape), dtype=np.uint8)
    x = levels if white == 255 else levels / np.float32(255)
    job = prepare(x)
    expected = (levels.transpose(0, 2, 3, 1) if shape[0] <= 3 else levels).reshape(20, -1) / 255
    assert job.preparation.image_shape == (6, 5, x[0].size // 30)
    np.testing.assert_allclose(job.numbers, expected, atol=1e-6)
    np.testing.assert_array_equal(job.preparation.apply(x.reshape(20, -1)), job.numbers)
    np.testing.assert_allclose(job.preparation.restore(job.numbers), x, atol=1e-6)


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_values_that_are_not_finite_are_refused_with_their_place(prepare, value, word):
    x = np.ones((300_000, 5), np.float32)
    x[250_001, 3] = value
    with pytest.raises(InputError, match=f"{word} at row 250001, column 3"):
        prepare(x)
    assert prepare(x, ignore=3).preparation.width == 4


def test_label_and_ignore_by_position(prepare, rng):
    x = np.c_[rng.normal(size=(50, 3)), rng.integers(0, 3, 50)]
    job = prepare(x, label=-1, ignore=0)
    assert job.source.labels.dtype == np.int64
    np.testing.assert_array_equal(job.source.labels, x[:, 3])
    for raw in (x, x[:, 1:], x[:, 1:3]):
        np.testing.assert_array_equal(job.preparation.apply(raw), job.numbers)
    np.testing.assert_allclose(job.preparation.restore(job.numbers, job.source.labels), x[:, 1:], atol=1e-6)
    np.testing.assert_array_equal(job.rows, x[:, 1:])


def test_tensors_lists_and_sparse_matrices_are_arrays(prepare, rng):
    import torch

    x = rng.integers(0, 99, (30, 4)).astype(float)
    expected = prepare(x)
    for other in (x.tolist(), sparse.coo_matrix(x), torch.tensor(x, dtype=torch.bfloat16, requires_grad=True)):
        np.testing.assert_allclose(prepare(other).numbers, expected.numbers, atol=1e-6)
        np.testing.assert_array_equal(dense(take_rows(read_rows(other, expected.preparation), slice(2, 4))), x[2:4])


@pytest.mark.parametrize(
    ("y", "labels", "positions"),
    [
        (["b", None, "a", float("nan")], ["b", "a"], [0, 2]),
        (pd.Series([1, np.nan, 2, 3], index=[9, 8, 7, 6]), [1, 2, 3], [0, 2, 3]),
        (pd.Series([True, None, False, True], dtype="boolean"), [True, False, True], [0, 2, 3]),
        (np.array([[b"x"], [b"y"], [b"x"], [b"y"]]), ["x", "y", "x", "y"], [0, 1, 2, 3]),
        (np.eye(3)[[2, 0, 1, 0]], [2, 0, 1, 0], [0, 1, 2, 3]),
    ],
)
def test_labels_keep_their_values_and_rows_without_one_are_left_out(prepare, y, labels, positions):
    source = prepare(np.arange(4.0), y).source
    assert source.labels.tolist() == labels
    assert source.labels.dtype.kind == np.array(labels).dtype.kind
    assert source.take(slice(None)).tolist() == source.positions(np.arange(source.rows)).tolist() == positions
    assert source.summary.rows == 4


@pytest.mark.parametrize(
    ("x", "y", "words"),
    [
        (np.ones((0, 3)), None, "empty"),
        ([[1, 2], [3]], None, "differ in length"),
        (np.ones((3, 2), complex), None, "complex128"),
        (np.ones((3, 2)), [1, 2], "3 rows but 2 labels"),
        (np.ones((3, 2)), np.array([1, np.nan, 2]), "y holds NaN at row 1"),
        (7, None, "single int"),
    ],
)
def test_bad_input_is_refused_with_its_cause(prepare, x, y, words):
    with pytest.raises(InputError, match=words):
        prepare(x, y)


def test_rows_of_another_width_are_refused(prepare):
    with pytest.raises(InputError, match="5 numbers each, and the training rows had 3"):
        prepare(np.eye(3)).preparation.apply(np.ones((2, 5)))


def test_the_hash_follows_the_rows_and_the_labels(prepare):
    x = np.arange(12.0).reshape(4, 3)
    hashes = [prepare(*data).source.sha256() for data in [(x,), (np.asfortranarray(x),), (x + 1,), (x, [0, 1, 0, 1])]]
    assert hashes[0] == hashes[1]
    assert len(set(hashes)) == 3


def test_arrays_load_neither_torch_nor_the_table_libraries(tmp_path):
    np.savez(tmp_path / "a.npz", x=np.eye(5), y=np.arange(5))
    script = """
import sys, numpy as np
from decoct.data import describe
from decoct.data.fitting import fit_preparation
from decoct.data.opening import open_source
from decoct.options import Options
options = Options(method="bdc")
describe("a.npz")
fit_preparation(open_source("a.npz", None, options), np.arange(5), options, np.random.default_rng(0))
print(*{"torch", "pandas", "pyarrow", "scipy", "PIL"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split() == []
