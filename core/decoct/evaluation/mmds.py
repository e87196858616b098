"""RMMD, EMMD and DMMD, each with its uncertainty and beside the figure for random rows."""

from typing import Any

import torch
from torch import Tensor

from decoct.encoders.interface import EncodedRows
from decoct.evaluation.estimate import Sample, to_points, to_rebuilt
from decoct.numerics.distances import median_distance, squared_distances
from decoct.numerics.kernels.base import Kernel
from decoct.numerics.kernels.joint import with_labels
from decoct.numerics.kernels.radial import Gaussian
from decoct.progress import Tick, part

FACTORS = (0.1, 0.25, 0.5, 1.0, 2.0)  # times the median distance; 1 gives the headline figures
MEASURED_ROWS = 2_048
REBUILT_ROWS = 768  # a row and its reconstruction share their noise, so fewer are enough for the RMMD


class KernelStack(Kernel):
    """A stack of Gaussian kernels from one tile of distances: one per factor, then with labels the joint kernel."""

    def __init__(self, rows: Tensor, on_labels: Kernel | None) -> None:
        self.median, self.width, self.on_labels = median_distance(rows), rows.shape[1], on_labels

    def __call__(self, a: Tensor, b: Tensor) -> Tensor:
        squared = squared_distances(a[:, : self.width], b[:, : self.width])
        stack = [Gaussian.profile(squared, self.median * factor) for factor in FACTORS]
        if self.on_labels is not None:
            stack.append(stack[FACTORS.index(1)] * self.on_labels(a[:, self.width :], b[:, self.width :]))
        return torch.stack(stack)

    def diagonal(self, a: Tensor) -> Tensor:
        return a.new_ones(len(a))


def measure_mmds(
    data: EncodedRows, rebuilt: Tensor, points: EncodedRows, sample: Sample, on_labels: Kernel | None, tick: Tick
) -> dict[str, Any]:
    """The diagnostics' MMDs. `rebuilt` is the reconstruction of the first rows of `data`."""
    in_data, in_latent = KernelStack(data.rows, on_labels), KernelStack(data.latents, on_labels)
    rows, n = with_labels(data.rows, data.targets), len(rebuilt)
    masses = None if sample.masses is None else sample.masses[:n]
    fewer = Sample.of(rebuilt, len(rows) / sample.coverage if sample.coverage else torch.inf, masses=masses)
    rebuilt = with_labels(rebuilt, data.targets[:n])
    rmmd = to_rebuilt(in_data, rows[:n], fewer, rebuilt, part(tick, 0, 0.3))
    dmmd, random_rows = to_points(in_data, rows, sample, with_labels(points.rows, points.targets), part(tick, 0.3, 0.8))
    latents, encoded = with_labels(data.latents, data.targets), with_labels(points.latents, points.targets)
    emmd, random_latents = to_points(in_latent, latents, sample, encoded, part(tick, 0.8, 1))
    estimates = {"rmmd": rmmd, "emmd": emmd, "dmmd": dmmd}
    randoms = {"rmmd": random_rows, "emmd": random_latents, "dmmd": random_rows}

    def figures(place: int) -> dict[str, Any]:
        return {
            **{name: float(each.value[place]) for name, each in estimates.items()},
            "uncertainty": {name: float(each.error[place]) for name, each in estimates.items()},
            "random": {name: float(each[place]) for name, each in randoms.items()},
        }

    return {
        **figures(FACTORS.index(1)),
        "bandwidth": {"data": in_data.median, "latent": in_latent.median},
        "widths": [{"factor": factor, **figures(place)} for place, factor in enumerate(FACTORS)],
        **({} if on_labels is None else {"joint": figures(-1)}),
    }


def measure_chosen_kernel(kernel: Kernel, rows: Tensor, points: Tensor, sample: Sample, tick: Tick) -> dict[str, Any]:
    """The EMMD under the kernel that the method minimised."""
    emmd, random = to_points(kernel, rows, sample, points, tick)
    figures = {"emmd": float(emmd.value), "uncertainty": {"emmd": float(emmd.error)}, "random": {"emmd": float(random)}}
    return {"bandwidths": getattr(kernel, "widths", []), **figures}
