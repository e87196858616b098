"""Numbers rounded to a grid, which is what makes a result small. They stay float32, and storage finds the grid."""

import math

from torch import Tensor

STEP_BITS = 6  # of a step's own mantissa, so that its multiples are exact in float32


def rounded(values: Tensor, steps: float) -> Tensor:
    """To the grid with about this many steps in the values' root mean square.

    Once packed, one step costs about 2 bits for each number, and each doubling costs one more.
    """
    size = float(values.square().mean().sqrt()) if values.numel() else 0.0
    if not size > 1e-30:
        return values
    mantissa, exponent = math.frexp(size / steps)
    step = math.ldexp(round(mantissa * 2**STEP_BITS), exponent - STEP_BITS)
    return (values / step).round() * step + 0.0  # the sum turns -0 into 0
