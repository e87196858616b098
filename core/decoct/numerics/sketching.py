"""Very wide rows in fewer numbers, with the same distances to about 1%: a count sketch (Charikar et al., 2002).

It is for measuring and choosing. Nothing that is fitted freely may aim at it, or the measure would flatter the fit.
"""

from collections.abc import Callable
from functools import lru_cache

import torch
from torch import Tensor
from torch.nn.functional import pad

from decoct.numerics.blocks import block_rows

SKETCH_WIDTH = 4_096
WIDEST_WHOLE = 2 * SKETCH_WIDTH


def sketched(rows: Tensor) -> Tensor:
    """The rows themselves, unless they are very wide."""
    return rows if rows.shape[1] <= WIDEST_WHOLE else sketched_outputs(lambda block: block, rows, rows.shape[1])


@torch.no_grad()
def sketched_outputs(function: Callable[[Tensor], Tensor], inputs: Tensor, width: int) -> Tensor:
    """`sketched(function(inputs))`, without ever holding all the outputs, which have this `width`."""

    def sketch(rows: Tensor) -> Tensor:
        if width <= WIDEST_WHOLE:
            return rows
        signed = pad(rows, (0, -width % SKETCH_WIDTH)).mul_(_signs(width, rows.device))
        return signed.view(len(rows), signed.shape[1] // SKETCH_WIDTH, SKETCH_WIDTH).sum(1)

    return torch.cat([sketch(function(block)) for block in inputs.split(block_rows(width))])


@lru_cache(2)
def _signs(width: int, device: torch.device) -> Tensor:
    generator = torch.Generator("cpu").manual_seed(0)
    return (2.0 * torch.randint(2, (width + -width % SKETCH_WIDTH,), generator=generator, device="cpu") - 1).to(device)
