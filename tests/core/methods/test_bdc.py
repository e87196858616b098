from functools import partial

import gpytorch
import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.metrics import r2_score
from sklearn.svm import SVR

import decoct
import decoct.job.memory
from answers import gaussian_mmd, mixture_mmd, random_rows_mmd
from decoct.methods.bdc.sketch import Sketch, thinned
from decoct.methods.herding import herd
from decoct.methods.parts import parts
from decoct.numerics.kernels.mmd import mmd
from decoct.numerics.kernels.radial import Gaussian
from decoct.numerics.kernels.sums import uniform
from decoct.progress import silent

bdc = partial(decoct.distill, method="bdc", evaluate=False)
CENTRES = np.array([[0.0, 0], [4, 0], [0, 4], [5, 5]])


def mixture(n):
    return CENTRES[np.arange(n) % 4] + 0.7 * np.random.default_rng(0).normal(size=(n, 2))


def test_the_sketch_stands_in_for_the_rows():
    rows, kernel = torch.tensor(mixture(5000) - 2, dtype=torch.float32), Gaussian([2.0])
    sketch = Sketch(kernel, rows, uniform(rows), 200, silent)
    assert float(sketch.squared_mmd(rows[-30:]).sqrt()) == pytest.approx(mmd(kernel, rows, rows[-30:]), abs=1e-3)


def test_points_match_a_gaussian_mixture_whose_kernel_mean_is_known():
    x = mixture(20_000)
    decoded = bdc(x, m=64).decoded
    for width, most in ((4.0, 0.004), (1.0, 0.015)):
        assert mixture_mmd(CENTRES, 0.7, decoded, width) < most < mixture_mmd(CENTRES, 0.7, x[:64], width) / 2


def test_theorem_1_dmmd_vanishes_with_rmmd_and_emmd():
    plane = np.linalg.qr(np.random.default_rng(1).normal(size=(20, 2)))[0].T
    x = mixture(1500) @ plane
    results = [
        bdc(x, m=m, p=p, encoder="linear", holdout=0, scale="common") for m, p in ((4, 1), (4, 2), (16, 2), (128, 2))
    ]
    rmmd, emmd = ([each.diagnostics[name] for each in results] for name in ("rmmd", "emmd"))
    dmmd = [gaussian_mmd(x, each.decoded) for each in results]
    assert rmmd[0] > 0.05 > 1e-3 > max(rmmd[1:])
    assert emmd[1] > emmd[2] > emmd[3]
    assert dmmd == sorted(dmmd, reverse=True)
    assert max(emmd[3], dmmd[3]) < 2e-3


def test_the_decoder_fit_goes_below_the_projections_own_rmmd(handwritten):
    x = handwritten[0]
    result, pca = bdc(x, m=100, p=8, encoder="linear"), PCA(8).fit(x)
    assert result.points.shape == (100, 8)
    assert 0 <= result.decoded.min() <= result.decoded.max() <= 16
    assert gaussian_mmd(x, result.decoded) < 0.7 * gaussian_mmd(x, pca.inverse_transform(pca.transform(x)))
    np.testing.assert_allclose(result.decode(result.points), result.decoded, atol=1e-4)


def test_points_stay_on_a_ring():
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, 3000)
    radii = np.linalg.norm(bdc(np.c_[np.cos(angles), np.sin(angles)], m=60).decoded, axis=1)
    assert np.abs(radii - 1).max() < 0.03


@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "laplace"},
        {"kernel": "imq"},
        {"bandwidth": 1.0},
        {"bandwidth": [2.0, 0.5], "kernel": "imq"},
        {"kernel": gpytorch.kernels.ScaleKernel(gpytorch.kernels.MaternKernel(1.5))},
    ],
)
def test_each_kernel_beats_random_rows(options):
    x = mixture(1200)
    result = bdc(x, m=40, effort="low", **options)
    chosen = result.diagnostics["chosen_kernel"]
    assert gaussian_mmd(x, result.decoded) < 0.3 * random_rows_mmd(x, 40)
    assert chosen["emmd"] < 0.6 * chosen["random"]["emmd"]
    if "bandwidth" in options:
        assert chosen["bandwidths"] == np.ravel(options["bandwidth"]).tolist()


def test_the_quadratic_kernel_matches_two_moments():
    x = mixture(1000)
    decoded = bdc(x, m=12, kernel="quadratic", holdout=0).decoded
    np.testing.assert_allclose(decoded.mean(0), x.mean(0), atol=0.01)
    np.testing.assert_allclose(np.cov(decoded.T, bias=True), np.cov(x.T, bias=True), atol=0.03)


def test_output_rows_gives_distinct_real_rows(handwritten):
    x, _, y, _ = handwritten
    result = bdc(x, y, m=80, p=8, encoder="linear", output="rows")
    assert len(set(result.indices)) == 80
    np.testing.assert_array_equal(result.decoded, x[result.indices])
    np.testing.assert_array_equal(result.labels, y[result.indices])
    np.testing.assert_allclose(result.points, result.encode(result.decoded), atol=1e-4)
    assert gaussian_mmd(x, result.decoded) < 0.45 * random_rows_mmd(x, 80)


def test_labelled_points_follow_each_class(handwritten):
    x, test, y, truth = handwritten
    result = bdc(x, y, m=100)
    np.testing.assert_allclose(np.bincount(result.labels), np.bincount(y) * 100 / len(y), atol=1.1)
    assert gaussian_mmd(x[y == 3], result.decoded[result.labels == 3]) < 0.5 * random_rows_mmd(x[y == 3], 10)
    assert np.mean(result.predict(test) == truth) > 0.94
    assert result.diagnostics["joint"]["dmmd"] < 0.5 * result.diagnostics["joint"]["random"]["dmmd"]


@pytest.mark.parametrize("options", [{}, {"p": 6, "encoder": "linear"}], ids=["columns", "latents"])
def test_responses_are_optimised_with_the_points(waves, options):
    x, test, y, truth = waves
    x, test = (np.tile(each, 2 if options else 1) for each in (x, test))
    result = bdc(x, y, m=100, **options)
    assert result.labels.shape == (100, 2)
    # Rows of the user's own columns take values that occur, where latent points move freely.
    assert (np.isin(result.labels[:, 1], y[:, 1]) == (not options)).all()
    assert r2_score(truth, result.predict(test)) > 0.8
    ours, random = SVR().fit(result.decoded, result.labels[:, 0]), SVR().fit(x[:100], y[:100, 0])
    assert ours.score(test, truth[:, 0]) > random.score(test, truth[:, 0])


def test_a_set_too_large_for_one_part_is_fitted_in_several():
    x = mixture(3000)
    result = bdc(x, m=1100, effort="low")
    assert len(result.points) == 1100
    assert gaussian_mmd(x, result.decoded) < 0.3 * random_rows_mmd(x, 1100, draws=2)


def test_weights_and_indices_count_every_row_also_beyond_the_sample(monkeypatch):
    monkeypatch.setitem(decoct.job.memory.WORKING_ROWS, "normal", 1000)
    x = mixture(4000)
    result = bdc(x, m=20)
    distances = cdist(result.encode(x), result.points)
    assert any("random 1,000 of" in note for note in result.diagnostics["notes"])
    np.testing.assert_allclose(result.weights, np.bincount(distances.argmin(1)) / 4000, atol=1e-3)
    np.testing.assert_allclose(distances[result.indices, range(20)], distances.min(0), atol=1e-3)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("seed", range(3))
def test_no_exchange_within_a_cell_improves_on_herded_rows(seed, device):
    generator = torch.Generator(device).manual_seed(seed)
    rows, cells = torch.randn(60, 2, generator=generator, device=device), torch.arange(60, device=device) % 2
    gram = Gaussian([1.0])(rows, rows)
    given, shunned = gram.clone(), torch.arange(60, device=device) >= 50
    picks = herd(given, gram.mean(1), cells, 4, 64, generator, silent, shunned).tolist()
    assert torch.equal(given, gram) and len(set(picks)) == 4 and max(picks) < 50
    assert [each % 2 for each in picks] == [0, 1, 0, 1]
    x = rows.cpu().numpy()
    others = (
        [*picks[:at], new, *picks[at + 1 :]] for at in range(4) for new in range(at % 2, 50, 2) if new not in picks
    )
    assert gaussian_mmd(x, x[picks], 1.0) <= min(gaussian_mmd(x, x[each], 1.0) for each in others) + 1e-5


def test_thinned_rows_keep_the_kernel_mean_of_unequal_classes():
    rows = torch.randn(6000, 4, generator=torch.Generator().manual_seed(0))
    rows[5000:] += 2
    (piece,) = parts(rows, torch.arange(6000).split(5000), [5, 5])
    kernel, asked = Gaussian([2.0]), rows[::60]
    weights = thinned(kernel, rows, piece, 1000, silent)
    some = rows[piece.rows[: len(weights)]]
    truth = (kernel(asked, rows[:5000]).mean(1) + kernel(asked, rows[5000:]).mean(1)) / 2
    ours, plain = ((each - truth).abs().mean() for each in (kernel(asked, some) @ weights, kernel(asked, some).mean(1)))
    assert len(some) == 1000 and ours < plain / 10
