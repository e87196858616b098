import numpy as np
import pytest
import torch
from scipy.optimize import nnls

from decoct.errors import Diverged
from decoct.numerics.descent import adam, lbfgs
from decoct.progress import silent


def test_lbfgs_solves_the_rosenbrock_valley():
    def valley(x):
        return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()

    bound = torch.tensor(5.0).double()
    best, curve = lbfgs(valley, torch.zeros(6).double(), -bound, bound, 300, 1e-9, silent)
    torch.testing.assert_close(best, torch.ones(6).double(), atol=1e-4, rtol=0)
    assert curve == sorted(curve, reverse=True)


def test_lbfgs_keeps_its_bounds_like_non_negative_least_squares():
    rng = np.random.default_rng(0)
    a, b = torch.tensor(rng.normal(size=(40, 8))), torch.tensor(rng.normal(size=40))
    low, high = torch.zeros(8).double(), torch.full((8,), 9.0).double()
    best, _ = lbfgs(lambda x: (a @ x - b).square().sum(), low + 1, low, high, 200, 1e-12, silent)
    np.testing.assert_allclose(best, nnls(a, b)[0], atol=1e-3)


def test_lbfgs_stops_once_the_loss_has_converged():
    ticks, bound = [], torch.tensor(5.0)
    lbfgs(lambda x: 1 + x.square().sum(), torch.ones(3), -bound, bound, 10_000, 0.01, ticks.append)
    assert len(ticks) < 50


def test_adam_moves_each_tensor_in_place_within_its_constraint():
    free, held = torch.zeros(2, 2), torch.zeros(3)

    def loss(_):
        return (free - 1).square().sum() + (held + 2).square().sum()

    adam([(free, 0.1), (held, 0.1)], loss, 300, silent, lambda: held.clamp_(min=-1))
    torch.testing.assert_close(free, torch.ones(2, 2), atol=1e-3, rtol=0)
    assert held.tolist() == [-1, -1, -1]


def cliff(x):
    """Least at 1, and not a number below 0."""
    return (x - x.log()).sum()


def test_adam_takes_back_a_step_over_a_cliff():
    x, seen = torch.full((2,), 3.0), []
    curve = adam([(x, 20.0)], lambda _: seen.append(cliff(x)) or seen[-1], 300, silent)
    assert torch.stack(seen).isnan().any()
    assert np.isfinite(curve).all()
    torch.testing.assert_close(x, torch.ones(2), atol=0.05, rtol=0)


def test_lbfgs_takes_back_a_step_over_a_cliff():
    bound = torch.tensor(1000.0)
    best, _ = lbfgs(cliff, torch.full((2,), 3.0), -bound, bound, 100, 1e-9, silent)
    torch.testing.assert_close(best, torch.ones(2), atol=1e-2, rtol=0)


@pytest.mark.parametrize("loss", [lambda x: cliff(x - 1), lambda x: x.sqrt().sum()], ids=["loss", "gradient"])
def test_what_is_never_finite_is_an_error(loss):
    x, bound = torch.zeros(2), torch.tensor(5.0)
    with pytest.raises(Diverged, match="20 of 20 steps"):
        adam([(x, 0.1)], lambda _: loss(x), 20, silent)
    with pytest.raises(Diverged):
        lbfgs(loss, torch.zeros(2), -bound, bound, 20, 0.01, silent)
