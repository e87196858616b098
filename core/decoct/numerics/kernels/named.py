"""The kernels that BDC offers by name, and their automatic widths."""

from collections.abc import Sequence

from torch import Tensor

from decoct.numerics.distances import median_distance, spacing
from decoct.numerics.kernels.base import Kernel
from decoct.numerics.kernels.quadratic import Quadratic
from decoct.numerics.kernels.radial import Gaussian, InverseMultiquadric, Laplace, Radial
from decoct.options import KernelName

RADIAL: dict[str, type[Radial]] = {"gaussian": Gaussian, "laplace": Laplace, "imq": InverseMultiquadric}

# The finest width is this many times the gap between neighbouring points, and at most a share of the median.
GAPS_PER_WIDTH = 2.4
FINEST_SHARES = (0.02, 0.25)
SHARE_STEP = 0.1


def named_kernel(name: KernelName, widths: Sequence[float], shares: Sequence[float] | None) -> Kernel:
    return Quadratic(widths, shares) if name == "quadratic" else RADIAL[name](widths, shares)


def automatic_widths(rows: Tensor, m: int) -> tuple[list[float], list[float]]:
    """Three widths, from the median distance down to the spacing of m points, and their shares of the kernel.

    At the median width alone, points reach a tiny MMD while lying off the data.
    """
    median = median_distance(rows)
    finest = min(max(GAPS_PER_WIDTH * spacing(rows, m) / median, FINEST_SHARES[0]), FINEST_SHARES[1])
    # In many dimensions a fine kernel sees little but the points themselves, so it gets a small share.
    step = SHARE_STEP ** (finest / FINEST_SHARES[1])
    return [median * finest**power for power in (0, 0.5, 1)], [1, step, step**2]
