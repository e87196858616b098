"""Data that many tests share, and the rule for tests that need a GPU."""

import numpy as np
import pytest


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("no CUDA device")


@pytest.fixture(scope="session")
def handwritten():
    """scikit-learn's 8 x 8 digits, flat: training rows, test rows, and the labels of each."""
    from sklearn.datasets import load_digits
    from sklearn.model_selection import train_test_split

    return train_test_split(*load_digits(return_X_y=True), test_size=0.3, random_state=0)


@pytest.fixture(scope="session")
def waves():
    """Two smooth responses to six columns: training rows, test rows, and the responses of each."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 6))
    y = np.c_[np.sin(1.5 * x[:, 0]) + x[:, 1], 100 * np.abs(x[:, 2]) + 5000] + [0.1, 10] * rng.normal(size=(3000, 2))
    return x[:2000], x[2000:], y[:2000], y[2000:]
