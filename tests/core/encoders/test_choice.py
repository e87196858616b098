from functools import partial

import numpy as np
import pytest
import torch
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA

import decoct
from answers import gaussian_mmd
from decoct.encoders.choice import Judge
from decoct.encoders.interface import Training
from decoct.encoders.layers import run
from decoct.encoders.pca import balanced, principal_axes
from decoct.progress import silent
from decoct.tasks.task import Task

bdc = partial(decoct.distill, method="bdc", m=50, evaluate=False, effort="low")


def low_rank(n, d, rank):
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(n, rank))
    return factors, (factors @ rng.normal(size=(rank, d)) + 0.01 * rng.normal(size=(n, d))).astype(np.float32)


def bent(n):
    rng = np.random.default_rng(0)
    return np.sin(rng.uniform(-1, 1, (n, 2)) @ rng.normal(size=(2, 40)) * 1.5 + rng.normal(size=40))


def error(result, x):
    return np.mean((result.decode(result.encode(x)) - x) ** 2)


@pytest.mark.parametrize("d", [30, 2000])
def test_the_linear_encoder_is_pca(d):
    x = torch.from_numpy(low_rank(300, d, 10)[1])
    codec = principal_axes(
        Training(x, x[:, :0], Task(), None, "normal", torch.Generator().manual_seed(0), silent), 4
    ).codec(4)
    pca = PCA(4, svd_solver="full").fit(x)
    for each in (codec, balanced(codec, x)):
        rebuilt = run(each.decoder, run(each.encoder, x))
        np.testing.assert_allclose(rebuilt, pca.inverse_transform(pca.transform(x)), atol=5e-3)
    assert float(run(codec.encoder, x).square().mean()) == pytest.approx(1, abs=0.01)


def test_p_auto_keeps_narrow_data_whole_and_finds_the_rank_of_wide_data():
    assert bdc(low_rank(400, 40, 3)[1]).points.shape[1] == 40
    wide = bdc(low_rank(600, 400, 7)[1])
    curve = {each["p"]: each["rmmd"] for each in wide.diagnostics["p_curve"]}
    assert wide.points.shape[1] == wide.options["p"] == 8
    assert curve[2] > curve[4] > 0.02 > curve[8]


def test_the_curve_is_the_mmd_from_rows_to_their_projections():
    x = np.random.default_rng(0).normal(size=(300, 12)) * np.arange(1, 13) + 50
    rows = torch.tensor(x, dtype=torch.float32)
    training = Training(rows, rows[:, :0], Task(), None, "normal", torch.Generator(), silent, 0)
    for each in Judge(training, 10).linear_curve(principal_axes(training, 8), [2, 8]):
        pca = PCA(each["p"]).fit(x)
        expected = gaussian_mmd(x, pca.inverse_transform(pca.transform(x)), np.median(pdist(x)))
        assert each["rmmd"] == pytest.approx(expected, rel=0.01)


def test_p_auto_for_ld_follows_the_score():
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(1500, 40)) * np.r_[6, 5, np.ones(38)]
    x = factors @ np.linalg.qr(rng.normal(size=(300, 40)))[0].T
    result = decoct.distill(x, factors[:, 0] * factors[:, 1] > 0, method="ld", ipc=8, effort="low", evaluate=False)
    assert result.points.shape[1] == 2


def test_auto_takes_the_autoencoder_for_bent_data_only():
    x = bent(3000)
    curved, straight = bdc(x[:2500], p=2), bdc(x[:2500], p=2, encoder="linear")
    assert curved.options["encoder"] == "autoencoder"
    assert error(curved, x[2500:]) < 0.3 * error(straight, x[2500:])
    assert curved.diagnostics["dmmd"] < 0.5 * straight.diagnostics["dmmd"]
    assert bdc(low_rank(600, 40, 2)[1], p=2).options["encoder"] == "linear"


def test_an_autoencoder_that_only_learns_noise_gives_way():
    result = bdc(np.random.default_rng(0).normal(size=(200, 30)), p=10, encoder="autoencoder")
    assert result.options["encoder"] == "linear"
    assert any("no better" in note for note in result.diagnostics["notes"])


def test_the_convolutional_autoencoder_handles_odd_sizes_and_colour(tmp_path):
    rng, (down, across) = np.random.default_rng(0), np.mgrid[:19, :13]
    places = rng.uniform([4, 3], [15, 10], (900, 2))
    spots = np.exp(-((down - places[:, :1, None]) ** 2 + (across - places[:, 1:, None]) ** 2) / 12)
    x = (spots[..., None] * [255, 128, 60]).astype(np.uint8)
    curved, straight = (bdc(x[:800], p=2, encoder=name) for name in ("autoencoder", "linear"))
    assert curved.decoded.shape == (50, 19, 13, 3)
    assert error(curved, x[800:] * 1.0) < 0.6 * error(straight, x[800:] * 1.0)
    np.testing.assert_array_equal(decoct.load(curved.save(tmp_path)).decode(curved.points), curved.decoded)
