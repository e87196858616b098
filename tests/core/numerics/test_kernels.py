import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from sklearn.gaussian_process.kernels import RBF, Matern, RationalQuadratic
from sklearn.metrics.pairwise import polynomial_kernel

from answers import gaussian_mmd, mixture_mmd
from decoct.numerics.distances import median_distance, nearest
from decoct.numerics.kernels.joint import OTHER_CLASS, Joint, SameClass
from decoct.numerics.kernels.mmd import mmd, squared_mmd
from decoct.numerics.kernels.ntk import NTK
from decoct.numerics.kernels.quadratic import Quadratic
from decoct.numerics.kernels.radial import Gaussian, InverseMultiquadric, Laplace
from decoct.numerics.kernels.sums import kernel_matrix, kernel_sums, mean_products
from decoct.numerics.solve import solve


def rows(n, d, seed=0, dtype=torch.float64):
    return torch.randn(n, d, generator=torch.Generator().manual_seed(seed), dtype=dtype)


def plain_ntk(a, b):
    lengths = a.norm(dim=1)[:, None] * b.norm(dim=1)
    cosine = a @ b.T / lengths
    return lengths * ((1 - cosine**2).sqrt() + 2 * cosine * (math.pi - cosine.acos())) / math.pi


PLAIN = {
    "gaussian": (Gaussian([2.0]), lambda a, b: (-(torch.cdist(a, b) ** 2) / 8).exp()),
    "laplace": (Laplace([2.0]), lambda a, b: (-torch.cdist(a, b) / 2).exp()),
    "imq": (InverseMultiquadric([2.0]), lambda a, b: (1 + torch.cdist(a, b) ** 2 / 4) ** -0.5),
    "quadratic": (Quadratic([2.0]), lambda a, b: (1 + a @ b.T / 4) ** 2),
    "ntk": (NTK(), plain_ntk),
    "mixture": (
        Gaussian([2.0, 1.0], [3, 1]),
        lambda a, b: 0.75 * (-(torch.cdist(a, b) ** 2) / 8).exp() + 0.25 * (-(torch.cdist(a, b) ** 2) / 2).exp(),
    ),
}
KERNELS = [kernel for kernel, _ in PLAIN.values()]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (Gaussian([1.5]), RBF(1.5)),
        (Laplace([1.5]), Matern(1.5, nu=0.5)),
        (InverseMultiquadric([1.5]), RationalQuadratic(1.5, alpha=0.5)),
        (Quadratic([2.0]), lambda a, b: polynomial_kernel(a, b, degree=2, gamma=0.25)),
    ],
)
def test_values_match_scikit_learn(ours, theirs):
    a, b = rows(7, 3), rows(5, 3, 1)
    np.testing.assert_allclose(ours(a, b), theirs(a.numpy(), b.numpy()), rtol=1e-10)


@pytest.mark.parametrize("name", PLAIN)
def test_values_and_gradients_match_autograd(name):
    a, b, upstream = rows(7, 6).requires_grad_(), rows(5, 6, 1).requires_grad_(), rows(7, 5, 2)
    ours, plain = (kernel(a, b) for kernel in PLAIN[name])
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(
        torch.autograd.grad(ours, [a, b], upstream), torch.autograd.grad(plain, [a, b], upstream)
    )


@pytest.mark.parametrize("kernel", [*KERNELS, NTK(0.7)])
def test_diagonal_is_that_of_the_matrix(kernel):
    a = rows(200, 4)
    torch.testing.assert_close(kernel.diagonal(a), kernel(a, a).diagonal(), atol=1e-6, rtol=1e-6)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("d", [1, 5])
def test_equal_and_zero_rows_have_finite_gradients(kernel, d):
    data = torch.cat([rows(4, d, dtype=torch.float32), torch.zeros(2, d)])
    points = data.clone().requires_grad_()
    values = kernel(points, data) + kernel(points, points)
    assert values.isfinite().all()
    assert torch.autograd.grad(values.sum(), points)[0].abs().max() < 1e3


def test_ntk_is_the_tangent_kernel_of_a_very_wide_network():
    width, inputs = 200_000, rows(5, 4)
    inward, outward = rows(4, width, 1).requires_grad_(), rows(width, 1, 2).requires_grad_()
    outputs = (inputs @ inward).relu() @ outward * (2 / width) ** 0.5
    slopes = [torch.autograd.grad(each, [inward, outward], retain_graph=True) for each in outputs]
    jacobian = torch.stack([torch.cat([part.flatten() for part in each]) for each in slopes])
    scale = inputs.norm(dim=1)[:, None] * inputs.norm(dim=1)
    torch.testing.assert_close(jacobian @ jacobian.T / scale, NTK()(inputs, inputs) / scale, atol=0.03, rtol=0)


def test_joint_kernel_on_classes_is_a_gaussian_on_one_hot_labels():
    x, classes = rows(9, 3), torch.arange(9) % 3
    labelled, one_hot = torch.cat([x, classes[:, None]], 1), np.eye(3)[classes] * (-math.log(OTHER_CLASS)) ** 0.5
    expected = RBF(1.0)(np.c_[x, one_hot])
    np.testing.assert_allclose(Joint(Gaussian([1.0]), SameClass(), 3)(labelled, labelled), expected, rtol=1e-9)


def test_tiled_sums_match_the_whole_matrix_and_never_hold_it():
    a, weights, sizes = rows(2500, 3), rows(2500, 2, 1), []

    class Watched(Gaussian):
        def __call__(self, a, b):
            sizes.append(len(a) * len(b))
            return super().__call__(a, b)

    whole = torch.from_numpy(RBF(1.0)(a.numpy()))
    torch.testing.assert_close(kernel_sums(Watched([1.0]), a, a, weights), whole @ weights)
    torch.testing.assert_close(mean_products(Watched([1.0]), a, weights), weights.T @ whole @ weights)
    assert max(sizes) <= 1024**2


def test_a_matrix_from_half_its_tiles_is_the_whole_one():
    x = rows(1100, 3)
    matrix = kernel_matrix(Gaussian([1.5]), x)
    np.testing.assert_allclose(matrix, RBF(1.5)(x), atol=1e-12)
    assert matrix.data_ptr() % 64 == 0  # or MKL may round differently from one run to the next


def test_solving_leaves_the_matrix_as_it_was():
    matrix, right = Gaussian([1.0])(rows(20, 3), rows(20, 3)), rows(20, 2, seed=1)
    given = matrix.clone()
    np.testing.assert_allclose(solve(given, right, 0.1), np.linalg.solve(matrix + 0.1 * torch.eye(20), right), 1e-5)
    assert torch.equal(given, matrix)


def test_mmd_between_two_rows_has_its_closed_form():
    assert mmd(Gaussian([2.0]), torch.zeros(1, 1), torch.full((1, 1), 3.0)) == pytest.approx(
        (2 - 2 * math.exp(-9 / 8)) ** 0.5
    )


def test_mmd_from_a_gaussian_sample_nears_the_closed_form():
    points = rows(5, 2, 1) + 1
    exact = mixture_mmd(np.zeros((1, 2)), 1.0, points, 1.5)
    assert mmd(Gaussian([1.5]), rows(6000, 2), points) == pytest.approx(exact, abs=0.015)


def test_mmd_gradient_matches_finite_differences():
    assert torch.autograd.gradcheck(
        lambda y: squared_mmd(Gaussian([1.0, 0.5]), rows(8, 2), y), rows(4, 2, 1).requires_grad_()
    )


@settings(max_examples=25, deadline=None, derandomize=True)
@given(n=st.integers(1, 700), m=st.integers(1, 30), d=st.integers(1, 9), seed=st.integers(0, 99))
def test_mmd_is_the_plain_sum_and_zero_from_a_set_to_itself(n, m, d, seed):
    x, y = rows(n, d, seed, torch.float32), rows(m, d, seed + 1, torch.float32)
    assert mmd(Gaussian([2.0]), x, y) == pytest.approx(gaussian_mmd(x, y, 2.0), abs=1e-4)
    assert 0 <= mmd(Gaussian([2.0]), x, x) < 1e-3


def test_median_distance_ignores_equal_rows():
    x = rows(301, 3)
    assert median_distance(x) == pytest.approx(np.median(pdist(x)), rel=1e-3)
    assert median_distance(torch.cat([torch.zeros(5000, 1), torch.full((2, 1), 3.0)])) == 3
    assert median_distance(torch.ones(10, 2)) > 0


def test_nearest_matches_the_distance_matrix():
    x, points = rows(500, 4), rows(20, 4, 1)
    assert torch.equal(nearest(x, points), torch.cdist(x, points).argmin(1))


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_near_duplicate_rows_in_float32_factorise(device):
    x = (rows(3, 8, dtype=torch.float32).repeat(100, 1) + 1e-6 * rows(300, 8, 1, torch.float32)).to(device)
    gram = NTK(1.0)(x, x)
    fitted = gram.double() @ solve(gram, x[:, :1], 1e-9)
    torch.testing.assert_close(fitted.float(), x[:, :1], atol=1e-2, rtol=0)
