import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs, make_circles, make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, r2_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

import decoct
from decoct.evaluation.scorer import Examples
from decoct.learners.gaussian_process import NOISES
from decoct.learners.learner import Setting
from decoct.learners.parallel import side_by_side
from decoct.methods.ld.posterior import LOGIT_VARIANCE, SparsePosterior
from decoct.methods.ld.starts import dpp
from decoct.methods.ld.teacher import teach
from decoct.numerics.kernels.ntk import scaled_ntk
from decoct.numerics.kmeans import kmeans
from decoct.progress import silent
from decoct.tasks.classes import Classes
from decoct.tasks.responses import Responses

ld = partial(decoct.distill, method="ld", evaluate=False)
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def posterior_of(latents, targets, points, classes=None):
    task = Classes(np.arange(classes)) if classes else Responses.of(targets.numpy())
    return SparsePosterior(latents, targets.float().view(len(latents), -1), task, points, silent)


def test_with_every_row_as_a_point_the_posterior_is_the_exact_gp():
    x = torch.randn(60, 3, generator=torch.Generator().manual_seed(0))
    y = x[:, :1].sin() + 0.3 * torch.randn(60, 1, generator=torch.Generator().manual_seed(1))
    means, elbo = posterior_of(x, y, x).gaussian()
    gram, fits = scaled_ntk(x)(x.double(), x.double()).numpy(), []
    for share in NOISES:
        noisy = gram + share * gram.diagonal().mean() * np.eye(60)
        solved = np.linalg.solve(noisy, y.numpy()[:, 0])
        scale = y.numpy()[:, 0] @ solved / 60
        fits.append((multivariate_normal(cov=scale * noisy).logpdf(y[:, 0]) / 60, gram @ solved))
    evidence, exact = max(fits, key=lambda fit: fit[0])
    np.testing.assert_allclose(means[:, 0], exact, atol=5e-3)
    assert elbo == pytest.approx(evidence, abs=5e-3)
    assert posterior_of(x, y, x[:10]).gaussian()[1] < evidence


def test_the_softmax_posterior_is_logistic_regression_on_the_kernel_features():
    x, y = make_classification(600, 6, n_informative=5, n_redundant=0, n_classes=3, random_state=0)
    x, y = torch.tensor(x, dtype=torch.float32), torch.tensor(y)
    kernel, points = scaled_ntk(x), x[:20]
    factor = np.linalg.cholesky(kernel(points.double(), points.double()))
    features = np.linalg.solve(factor, kernel(points, x).numpy()).T
    strength = LOGIT_VARIANCE / float(kernel.diagonal(x).mean())
    theirs = LogisticRegression(C=strength, fit_intercept=False, max_iter=1000).fit(features, y)
    ours = posterior_of(x, y, points, 3).softmax(silent).softmax(1)
    np.testing.assert_allclose(ours, theirs.predict_proba(factor), atol=0.03)


def test_a_large_set_gets_the_posterior_of_its_basis_at_every_point(monkeypatch):
    x = torch.randn(400, 3, generator=torch.Generator().manual_seed(0))
    y, points, kernel = x[:, :1].sin(), x[:80], scaled_ntk(x)
    basis, means = points[::4].double(), posterior_of(x, y, points[::4]).gaussian()[0]
    monkeypatch.setattr(sys.modules[SparsePosterior.__module__], "BASIS_POINTS", 20)
    monkeypatch.setattr(sys.modules[SparsePosterior.__module__], "CROSS_NUMBERS", 400 * 20)
    expected = kernel(points.double(), basis) @ torch.linalg.solve(kernel(basis, basis), means.double())
    posterior = posterior_of(x, y, points)
    np.testing.assert_allclose(soft := posterior.gaussian()[0], expected, atol=1e-3)
    np.testing.assert_allclose(posterior.predictor.given(points, soft)(points), expected, atol=1e-3)


def test_a_teacher_with_fewer_trees_still_finds_the_classes(monkeypatch):
    x = np.random.default_rng(0).normal(size=(5000, 4)).astype(np.float32)
    data, task = Examples(x, (x[:, :1] * x[:, 1:2] + x[:, 2:3] > 0).astype(np.float32)), Classes(np.arange(2))
    setting, answers = Setting(task, 500, 0, torch.device("cpu")), []
    for cells in (4_000, 2**21):
        monkeypatch.setattr(sys.modules[teach.__module__], "TREE_CELLS", cells)
        with side_by_side() as fits:
            answers.append(teach(setting, data[:4000], data[4000:4500], x[4500:], 1, fits, silent, small=False).best)
    assert not np.array_equal(*answers) and (answers[0].argmax(1) == data.targets[4500:, 0]).mean() > 0.96


def test_kmeans_is_about_as_tight_as_scikit_learns():
    x = torch.randn(1500, 4, generator=torch.Generator().manual_seed(0))
    centres = kmeans(x, 12, torch.Generator().manual_seed(0), silent)
    assert torch.cdist(x, centres).amin(1).square().sum() < 1.05 * KMeans(12, random_state=0).fit(x).inertia_


def test_the_dpp_avoids_rows_that_repeat():
    x = torch.cat([torch.ones(500, 5), torch.eye(5)])
    assert len(dpp(x, 6, torch.Generator().manual_seed(0), silent).unique(dim=0)) == 6


def test_the_default_serves_stock_learners_better_than_class_centres(handwritten):
    x, test, y, truth = handwritten
    learners, gains = (LogisticRegression(), SVC(), KNeighborsClassifier(1), MLPClassifier(random_state=0)), []
    for seed in range(3):
        result = ld(x, y, ipc=2, p=24, seed=seed)
        seen, unseen = result.encode(x), result.encode(test)
        centres = np.concatenate([KMeans(2, random_state=0).fit(seen[y == c]).cluster_centers_ for c in range(10)])
        assert result.labels.tolist() == np.repeat(range(10), 2).tolist()
        assert np.mean(result.predict(test) == truth) > 0.93
        np.testing.assert_array_equal(result.soft_labels.argmax(1), result.labels)
        ours, plain = (
            [each.fit(rows, result.labels).score(unseen, truth) for each in learners]
            for rows in (result.points, centres)
        )
        gains.append(np.subtract(ours, plain))
    assert np.mean(gains) > 0.005
    assert np.mean(gains, 0).min() > -0.005  # centres already suit a nearest neighbour, and seeds differ by this much


@pytest.mark.parametrize("init", ["kmeans", "random", "dpp"])
def test_the_papers_algorithm_raises_the_elbo_from_each_start(handwritten, init):
    x, test, y, truth = handwritten
    result = ld(x, y, ipc=3, p=16, objective="elbo", init=init, effort="low", holdout=0)
    latents = torch.from_numpy(result.encode(x))
    assert result.diagnostics["elbo"] > posterior_of(latents, torch.tensor(y), latents[:30], 10).gaussian()[1]
    assert np.mean(result.diagnostics["losses"]["points"][-10:]) < result.diagnostics["losses"]["points"][0]
    assert np.mean(result.predict(test) == truth) > 0.9
    np.testing.assert_allclose(result.soft_labels.sum(1), 1, atol=0.3)


@pytest.mark.parametrize("objective", ["transfer", "elbo"])
def test_regression_gives_labels_in_the_users_units(waves, objective):
    x, test, y, truth = waves
    result = ld(x, y, m=60, objective=objective, effort="low")
    assert result.classes is None
    assert result.labels.shape == result.soft_labels.shape == (60, 2)
    assert r2_score(truth, result.predict(test)) > 0.8
    in_range = (y.min(0) < result.soft_labels) & (result.soft_labels < y.max(0))
    assert in_range.mean() > 0.9
    assert (np.abs(result.predict(result.decoded) - result.soft_labels) / y.std(0))[in_range].max() < 0.05


def test_classes_that_differ_only_in_radius():
    x, y = make_circles(1000, noise=0.05, factor=0.5, random_state=0)
    assert np.mean(ld(x, y, ipc=8, effort="low").predict(x) == y) > 0.97


def test_output_rows_gives_real_rows_that_beat_random_ones(handwritten):
    x, test, y, truth = handwritten
    result = ld(x, y, ipc=3, output="rows", effort="low")
    assert len(set(result.indices)) == 30
    np.testing.assert_array_equal(result.decoded, x[result.indices])
    np.testing.assert_array_equal(result.labels, y[result.indices])
    first = np.concatenate([np.flatnonzero(y == c)[:3] for c in range(10)])
    ours, random = (SVC().fit(x[rows], y[rows]).score(test, truth) for rows in (result.indices, first))
    assert ours > random + 0.05


@pytest.mark.parametrize(("classes", "m"), [(3, 12), (300, 600)])
def test_soft_labels_are_logits_at_any_size(classes, m):
    x, y = make_blobs([max(10, 300 // classes)] * classes, 16, random_state=0)
    result = ld(x, y, m=m, effort="low")
    assert result.soft_label_form == "logits"
    assert log_loss(result.labels, softmax(result.soft_labels, 1)) < 0.5 * np.log(classes)


def test_the_same_numbers_give_the_same_points_as_an_array_and_as_a_table(tmp_path):
    """No column follows from the others: such rows are blended, and a table then rounds them like its own cells."""
    x, y = make_classification(600, 6, n_informative=4, n_redundant=0, weights=[0.9], random_state=0)
    x[:, 0] = x[:, 0].round()
    np.save(tmp_path / "rows.npy", np.c_[x.round(3), y])
    pd.DataFrame(np.c_[x.round(3), y], columns=list("abcdefy")).to_csv(tmp_path / "rows.csv", index=False)
    array, table = (ld(tmp_path / name, label=-1, m=30, effort="low") for name in ("rows.npy", "rows.csv"))
    np.testing.assert_allclose(array.points, table.points, atol=1e-5)
    np.testing.assert_allclose(array.decoded, table.decoded, atol=1e-5)


def test_an_encoder_from_bdc_is_balanced_once(handwritten, tmp_path):
    x, _, y, _ = handwritten
    plain = decoct.distill(x, method="bdc", m=30, p=16, encoder="linear", effort="low")
    reused, own = (ld(x, y, ipc=2, effort="low", **each) for each in ({"encoder_from": plain}, {"p": 16}))
    assert np.ptp(reused.encode(x).var(0)) < np.ptp(plain.encode(x).var(0)) / 2
    np.testing.assert_allclose(reused.encode(x).var(0), own.encode(x).var(0), atol=0.1)
    np.testing.assert_allclose(reused.decode(reused.encode(x)), own.decode(own.encode(x)), atol=1)
    between = decoct.distill(x, method="bdc", m=30, encoder_from=reused.save(tmp_path), effort="low")
    np.testing.assert_array_equal(ld(x, y, ipc=2, effort="low", encoder_from=between).encode(x), reused.encode(x))


def test_hundreds_of_unequal_classes():
    x, y = make_blobs([8 + c % 30 for c in range(200)], 24, cluster_std=3, random_state=0)
    result = ld(x, y, m=600, effort="low")
    assert len(result.points) == 600
    assert set(result.labels) == set(range(200))
    assert KNeighborsClassifier(1).fit(result.decoded, result.labels).score(x, y) > 0.98
    assert np.mean(result.predict(x) == y) > 0.95
