"""The quadratic kernel, whose MMD compares means and second moments and nothing else."""

from collections.abc import Sequence

from torch import Tensor

from decoct.numerics.kernels.base import Kernel


class Quadratic(Kernel):
    """k(a, b) = sum_i share_i * (1 + a.b / width_i²)², with shares that sum to 1."""

    def __init__(self, widths: Sequence[float], shares: Sequence[float] | None = None) -> None:
        self.widths = list(widths)
        pairs = list(zip(widths, shares or [1.0] * len(widths), strict=True))
        total = sum(share for _, share in pairs)
        self._linear = sum(2 * share / width**2 for width, share in pairs) / total
        self._square = sum(share / width**4 for width, share in pairs) / total

    def __call__(self, a: Tensor, b: Tensor) -> Tensor:
        products = a @ b.T
        return 1 + products * (self._linear + self._square * products)
