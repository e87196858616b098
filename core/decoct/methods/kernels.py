"""The kernel whose MMD a job minimises."""

from torch import Tensor

from decoct.methods.contract import Problem
from decoct.numerics.distances import head, spread
from decoct.numerics.kernels.base import Kernel
from decoct.numerics.kernels.joint import Joint
from decoct.numerics.kernels.named import automatic_widths, named_kernel


def choose_kernel(problem: Problem, data: Tensor) -> Kernel:
    """The kernel that the options ask for, on the latents or on the prepared rows."""
    if problem.kernel is not None:
        return problem.kernel
    given = problem.options.bandwidth
    if given == "auto":
        return named_kernel(problem.options.kernel, *automatic_widths(data, problem.m))
    # Given widths are in latent units.
    lengths = [float(spread(head(each))) * each.shape[1] ** 0.5 for each in (data, problem.latents)]
    widths = [each * lengths[0] / lengths[1] for each in (given if isinstance(given, list) else [given])]
    return named_kernel(problem.options.kernel, widths, None)


def joint_kernel(problem: Problem, data: Tensor) -> Kernel:
    kernel, on_labels = choose_kernel(problem, data), problem.task.label_kernel(problem.targets)
    return Joint(kernel, on_labels, data.shape[1]) if on_labels else kernel
