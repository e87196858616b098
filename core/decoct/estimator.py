"""Distillation as a scikit-learn estimator and an imbalanced-learn sampler."""

from os import PathLike
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from decoct.data.source import Raw
from decoct.errors import InputError
from decoct.job.pipeline import distill


def _gives_latents(distiller: "Distiller") -> bool:
    # imbalanced-learn refuses a step that has both `fit_resample` and `transform`, so they cannot always be there.
    if distiller.space != "latent":
        raise AttributeError("With space='input' rows keep their form, so need no transform. Give space='latent'.")
    return True


class Distiller(BaseEstimator):  # type: ignore[misc]
    """Replaces a training set by its distilled points.

    With `space="input"`, `fit_resample` gives rows in the input's own form, so it can be a step in an imbalanced-learn
    pipeline. With `space="latent"` it gives the latent points, and `transform` and `inverse_transform` move other rows
    into that space and back.

    Every other keyword is one of `decoct.distill`'s, but `evaluate` is off by default. Fitting sets `result_`.
    """

    def __init__(
        self, method: Literal["ld", "bdc"] = "ld", *, space: Literal["input", "latent"] = "input", **options: Any
    ) -> None:
        self.method = method
        self.space = space
        self._options = options

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"method": self.method, "space": self.space, **self._options}

    def set_params(self, **params: Any) -> Self:
        self.method = params.pop("method", self.method)
        self.space = params.pop("space", self.space)
        self._options = self._options | params
        return self

    def fit(self, X: Raw, y: Any = None, sample_weight: Any = None) -> Self:
        if self.space not in ("input", "latent"):
            raise InputError(f"space={self.space!r} should be 'input' or 'latent'.")
        weight = {} if sample_weight is None else {"weight": sample_weight}
        self.result_ = distill(X, y, method=self.method, **{"evaluate": False, **self._options, **weight})
        return self

    def fit_resample(self, X: Raw, y: Any = None, sample_weight: Any = None) -> tuple[Raw, np.ndarray | None]:
        """The distilled set and its labels."""
        result = self.fit(X, y, sample_weight).result_
        if self.space == "latent":
            return result.points, result.labels
        rows = result.decoded
        if isinstance(X, pd.DataFrame):
            rows = rows.filter(X.columns)  # `decoded` has a column for y too
        elif result.vectoriser.preparation.has_text and not isinstance(X, str | PathLike):
            rows = result.vectoriser.preparation.texts(rows)
        return rows, result.labels

    @available_if(_gives_latents)  # type: ignore[untyped-decorator]
    def transform(self, X: Raw) -> np.ndarray:
        """Raw rows to latents (n, p)."""
        check_is_fitted(self)
        return self.result_.encode(X)

    @available_if(_gives_latents)  # type: ignore[untyped-decorator]
    def inverse_transform(self, X: np.ndarray) -> Raw:
        """Latents (n, p) to raw rows."""
        check_is_fitted(self)
        return self.result_.decode(X)
