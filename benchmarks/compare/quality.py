"""The measures that every tool is judged by. They share no code with any of them."""

import warnings
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from scipy.sparse import issparse
from scipy.spatial.distance import pdist
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

WIDTH_ROWS = 1000
TILE_ROWS = 512

Rows = np.ndarray | pd.DataFrame


def vectors(rows: np.ndarray) -> np.ndarray:
    """Images become flat, with pixels from 0 to 1."""
    return rows.reshape(len(rows), -1).astype(np.float32) / 255 if rows.ndim > 2 else rows


class Distance:
    """The MMD from these rows to a weighted set, in float64, under a Gaussian kernel at their median distance."""

    def __init__(self, rows: np.ndarray) -> None:
        self._width = np.median(pdist(np.random.default_rng(0).permutation(rows)[:WIDTH_ROWS]))
        self._rows = self._scaled(rows)
        tiles = self._rows.split(TILE_ROWS)
        pairs = ((a, b, 2 if j else 1) for i, a in enumerate(tiles) for j, b in enumerate(tiles[i:]))
        self._own = sum(count * _gaussian(a, b).sum() for a, b, count in pairs) / len(rows) ** 2

    def to(self, points: np.ndarray, weights: np.ndarray | None = None) -> float:
        points = self._scaled(points)
        shares = torch.ones(len(points)).double() if weights is None else torch.tensor(weights).double()
        shares /= shares.sum()

        def means(rows: torch.Tensor) -> torch.Tensor:
            return torch.cat([_gaussian(tile, points) @ shares for tile in rows.split(TILE_ROWS)])

        return float((self._own - 2 * means(self._rows).mean() + means(points) @ shares).clamp(min=0).sqrt())

    def _scaled(self, rows: np.ndarray) -> torch.Tensor:
        """In units where the kernel is 2 to the power of minus half the squared distance."""
        return torch.tensor(rows, dtype=torch.float64) / (self._width * np.log(2) ** 0.5)


def _gaussian(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return torch.addmm(a.square().sum(1, keepdim=True) / -2, a, b.T).sub_(b.square().sum(1) / 2).exp2_()


class Examiner:
    """Raw rows that no tool has seen, with their labels."""

    def __init__(self, rows: Rows, truth: np.ndarray) -> None:
        self.rows, self.truth = rows, truth

    def dmmd(self, rows: np.ndarray, weights: np.ndarray | None = None) -> float:
        return self._distance.to(vectors(rows), weights)

    def accuracy(self, predictions: np.ndarray) -> float:
        return 100 * float(np.mean(predictions == self.truth))

    def learnt(self, rows: Rows, labels: np.ndarray) -> float:
        """The accuracy of scikit-learn's logistic regression, as it comes, when trained on these raw rows."""
        if isinstance(rows, pd.DataFrame):
            learner, rows, test = make_pipeline(_table_coder(), LogisticRegression()), rows[list(self.rows)], self.rows
        elif issparse(self.rows):  # over the columns that the rows use, since the others get no weight
            used = np.unique(rows.nonzero()[1])
            learner, rows, test = LogisticRegression(), rows[:, used], self.rows[:, used]
        else:
            learner, rows, test = LogisticRegression(), vectors(rows), vectors(self.rows)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return self.accuracy(learner.fit(rows, labels).predict(test))

    @cached_property
    def _distance(self) -> Distance:
        return Distance(vectors(self.rows))


def _table_coder() -> object:
    """Numbers are standardised and words one-hot. Dates are left out."""
    return make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), make_column_selector(dtype_include="number")),
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude=["number", "datetime"])),
    )
