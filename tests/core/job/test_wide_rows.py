"""Rows of many thousands of numbers, dense and sparse, against the same figures from all their columns."""

import numpy as np
import onnxruntime
import pytest
import torch
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel

import decoct
from decoct.numerics.sketching import sketched

QUICK = {"effort": "low", "evaluate": False}


def words(n, columns=30_000):
    """Counts, most of them of rare words. Each class has common words of its own, which lie all over the columns."""
    rng = np.random.default_rng(0)
    y, used = rng.integers(3, size=n), rng.integers(columns, size=(n, 60))
    used[:, :20] = rng.integers(columns, size=(3, 40))[y[:, None], rng.integers(40, size=(n, 20))]
    return sparse.csr_array((np.ones(used.size, np.int16), (np.arange(n).repeat(60), used.ravel())), (n, columns)), y


def dmmd(rows, result):
    width = result.diagnostics["bandwidth"]["data"] * result.vectoriser.preparation.scaling.scale[0]
    a, b = rows.astype(float), result.decoded.astype(float)
    own, cross, other = (rbf_kernel(*pair, gamma=0.5 / width**2).mean() for pair in ((a, a), (a, b), (b, b)))
    return (own - 2 * cross + other) ** 0.5


X, Y = words(600)


@pytest.fixture(scope="module")
def folded():
    return decoct.distill(X[:450], Y[:450], method="ld", m=12, p=8, scale="common", **QUICK)


def test_a_sketch_keeps_distances():
    rows = torch.rand(30, 20_001, generator=torch.Generator().manual_seed(0)).cumsum(1)
    np.testing.assert_allclose(torch.pdist(sketched(rows)), torch.pdist(rows), rtol=0.05)


def test_dense_rows_get_their_principal_axes_and_a_true_dmmd():
    rng = np.random.default_rng(0)
    x = 9 + rng.normal(size=(200, 3)) @ rng.normal(size=(3, 9_000)) + rng.normal(size=(200, 9_000))
    result = decoct.distill(x, x[:, 0] > 9, method="ld", m=8, holdout=0, **QUICK)
    best = PCA(result.points.shape[1], random_state=0).fit(x)
    ours, least = (
        np.square(each - x).mean()
        for each in (result.decode(result.encode(x)), best.inverse_transform(best.transform(x)))
    )
    assert ours < 1.02 * least
    assert result.diagnostics["dmmd"] == pytest.approx(dmmd(x, result), rel=0.05)


def test_sparse_rows_come_back_in_their_own_columns_and_train_a_learner(folded):
    assert (folded.decoded.shape, folded.decoded.dtype) == ((12, 30_000), np.int16)
    assert folded.decoded.min() == 0 and not folded.decoded[:, X.sum(0) == 0].any()
    assert LogisticRegression().fit(folded.decoded, folded.labels).score(X[450:], Y[450:]) > 0.95
    assert np.mean(folded.predict(X[450:]) == Y[450:]) > 0.95


def test_the_dmmd_counts_the_folded_columns(folded):
    assert folded.diagnostics["dmmd"] == pytest.approx(dmmd(X[:450], folded), rel=0.05)


def test_folded_rows_encode_alike_in_every_form(folded, tmp_path):
    expected, rows = folded.encode(X[:5]), X[:5].toarray()
    loaded = decoct.load(folded.save(tmp_path / "set") / "compact.zip")
    np.testing.assert_array_equal(loaded.decoded, folded.decoded)
    np.testing.assert_allclose(loaded.encode(rows), expected, atol=1e-5)
    graphs = folded.to_onnx(tmp_path / "onnx")
    encoder, decoder = (onnxruntime.InferenceSession(graphs / f"{name}.onnx") for name in ("encoder", "decoder"))
    np.testing.assert_allclose(encoder.run(None, {"rows": rows})[0], expected, atol=2e-4)
    np.testing.assert_array_equal(decoder.run(None, {"latents": folded.points})[0], folded.decoded)


def test_a_sparse_matrix_may_hold_its_label_and_be_updated():
    both = sparse.hstack([X[:, :9], sparse.csr_array(Y[:, None].astype(np.int16)), X[:, 9:]], "csr")
    options = {"method": "bdc", "p": 4, "encoder": "linear", "output": "rows", **QUICK}
    first = decoct.distill(both[:100], label=9, ignore=0, m=6, **options)
    np.testing.assert_array_equal(first.decoded, both[first.indices][:, 1:].toarray())
    result = decoct.distill(both[100:200], previous=first, **options)
    np.testing.assert_array_equal(result.decoded[:, 8], result.labels)
    assert result.decode(result.points).shape == (6, 29_999)
    assert "column 8" in result.report


@pytest.mark.parametrize("columns", [50, 30_000])
def test_a_sparse_cell_that_is_no_number_is_named(columns):
    x = words(40, columns)[0].astype(float).tolil()
    x[7, 31] = np.nan
    with pytest.raises(decoct.InputError, match="NaN at row 7, column 31"):
        decoct.distill(x, method="bdc", m=4, **QUICK)
