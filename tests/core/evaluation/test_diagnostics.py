import json

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression

import decoct
from answers import gaussian_mmd, median_distance, mixture_mmd, random_rows_mmd
from decoct.evaluation.census import Census
from decoct.evaluation.estimate import Sample, to_points
from decoct.learners.network import wide_network
from decoct.numerics.kernels.mmd import mmd
from decoct.numerics.kernels.ntk import NTK
from decoct.numerics.kernels.radial import Gaussian
from decoct.progress import silent


def normal(n, d, seed):
    return torch.randn(n, d, generator=torch.Generator().manual_seed(seed))


def test_on_small_data_the_three_mmds_are_exact(handwritten):
    x = handwritten[0][:700]
    result = decoct.distill(x, method="bdc", m=30, p=6, encoder="linear", effort="low")
    figures, prepare, latents = result.diagnostics, result.vectoriser.preparation.apply, result.encode(x)
    data, latent = figures["bandwidth"]["data"], figures["bandwidth"]["latent"]
    assert data == pytest.approx(median_distance(prepare(x)), rel=0.03)
    assert figures["dmmd"] == pytest.approx(gaussian_mmd(prepare(x), prepare(result.decoded), data), abs=2e-4)
    assert figures["emmd"] == pytest.approx(gaussian_mmd(latents, result.points, latent), abs=2e-4)
    assert figures["rmmd"] == pytest.approx(gaussian_mmd(prepare(x), prepare(result.decode(latents)), data), abs=2e-4)
    assert figures["random"]["dmmd"] == pytest.approx(random_rows_mmd(x, 30, draws=30), rel=0.1)
    assert figures["uncertainty"] == {"rmmd": 0, "emmd": 0, "dmmd": 0}
    json.dumps(figures, allow_nan=False)


def test_the_estimate_is_unbiased_and_its_error_bars_are_honest():
    points, kernel = normal(40, 4, 99), Gaussian([2.5])
    exact = mixture_mmd(np.zeros((1, 4)), 1.0, points, 2.5)
    samples = [normal(512, 4, seed) for seed in range(60)]
    estimates = [to_points(kernel, rows, Sample.of(rows, np.inf), points, silent)[0] for rows in samples]
    values, errors = (np.array([float(getattr(each, name)) for each in estimates]) for name in ("value", "error"))
    assert np.mean(values**2) == pytest.approx(exact**2, abs=3 * np.std(values**2) / 60**0.5)
    assert 0.7 < errors.mean() / values.std() < 1.5


def test_calibrating_to_the_whole_data_removes_most_of_the_noise():
    data, points, kernel = normal(12_000, 4, 0), normal(400, 4, 99), Gaussian([2.5])
    census, exact = Census(points, data), mmd(kernel, data, points)
    census.add(np.arange(len(data)), data)

    def worst(calibrated):
        samples = [
            (rows, Sample.of(rows, len(data), census.offsets(rows) if calibrated else None))
            for rows in data.split(2400)
        ]
        return max(abs(float(to_points(kernel, *each, points, silent)[0].value) - exact) for each in samples)

    assert worst(True) < 0.002 < worst(False)


def test_the_wide_network_nears_kernel_regression():
    x, test = normal(30, 8, 0), normal(50, 8, 1)
    y = x[:, :2].sin()
    kernel = NTK(float(x.square().mean().sqrt()))
    expected = kernel(test, x) @ torch.linalg.solve(kernel(x, x), y - y.mean(0)) + y.mean(0)
    torch.testing.assert_close(wide_network(x, y, test, width=8192), expected, atol=0.1, rtol=0)


def test_scores_come_from_the_test_set_when_one_is_given(handwritten):
    x, test, y, truth = handwritten
    result = decoct.distill(x, y, test=(test, truth), method="ld", ipc=2, effort="low")
    scores = result.diagnostics["scores"]
    own = LogisticRegression().fit(result.points, result.labels).score(result.encode(test), truth)
    assert (scores["test_rows"], scores["full_rows"]) == (len(test), len(x))
    assert scores["predict"] == pytest.approx(np.mean(result.predict(test) == truth))
    assert scores["learners"]["linear"]["distilled"] == pytest.approx(own)
    assert all(max(each["random"], each["distilled"]) < each["full"] for each in scores["learners"].values())


@pytest.mark.parametrize("method", ["ld", "bdc"])
def test_the_test_set_has_no_say_in_the_result(handwritten, method):
    x, test, y, truth = handwritten
    options = {"method": method, "m": 20, "p": 8, "effort": "low", "evaluate": False}
    first, second = (decoct.distill(x, y, test=(each, truth), **options) for each in (test, test[::-1] / 2))
    np.testing.assert_array_equal(first.points, second.points)
    assert second.diagnostics["dmmd"] > 2 * first.diagnostics["dmmd"]


def test_scores_on_random_labels_stay_at_chance():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(600, 100)), rng.integers(0, 2, 600)
    first = decoct.distill(x, y, method="ld", ipc=10, encoder="supervised", effort="low", holdout=0.3)
    second = decoct.distill(x, y, method="ld", ipc=5, encoder_from=first, effort="low", holdout=0.3, seed=1)
    for result in (first, second):
        assert abs(result.diagnostics["scores"]["predict"] - 0.5) < 0.12
        assert not any("flatters" in note for note in result.diagnostics["notes"])
