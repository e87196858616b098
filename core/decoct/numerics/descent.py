"""The two optimisers. Neither waits on the host at each step, or for the second that torch.optim takes to load."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from decoct.errors import Diverged
from decoct.numerics.replay import Replay, unrecorded
from decoct.progress import Tick

CURVE_POINTS = 50  # enough to draw
WARM_UP = 0.1  # share of Adam's steps over which the rate rises
HISTORY = 24  # L-BFGS pairs; more gave no fewer steps
CHECK_EVERY = 16  # L-BFGS steps between looks at the loss
RETREAT, RECOVERY = 0.3, 1.1  # what a step's length is multiplied by after one that failed, and after one that did not


def adam(
    groups: Sequence[tuple[Tensor, Tensor | float]],
    loss: Callable[[Tensor], Tensor],
    steps: int,
    tick: Tick,
    constrain: Callable[[], object] = lambda: None,
    momentum: float = 0.9,
    replay: Replay = unrecorded,
) -> list[float]:
    """Minimises a stochastic loss in place, in one cycle of Adam, and returns the loss curve.

    `groups` pairs each tensor with its peak rates. `loss` takes the finished share of the steps. `constrain` runs
    after each step, without gradients. A step that leads to a loss or a gradient that is not finite is taken back,
    and the next is shorter. If most steps do, it raises `Diverged`.
    """
    tensors = [tensor.requires_grad_() for tensor, _ in groups]
    # The tensors become views of one vector, so that a step is a few operations however many there are.
    flat = torch.cat([tensor.detach().flatten() for tensor in tensors])
    torch.nn.utils.vector_to_parameters(flat, tensors)
    rates = torch.cat([(rate * torch.ones_like(tensor)).flatten() for tensor, rate in groups])
    mean, square, values = torch.zeros_like(flat), torch.zeros_like(flat), flat.new_zeros(steps)
    sound, length = flat.clone(), flat.new_ones(())
    schedule = flat.new_tensor([_schedule(step, steps, momentum) for step in range(steps)])
    done, new_in_mean, new_in_square, pace = now = schedule[0].clone()

    @replay
    @torch.no_grad()
    def advance() -> Tensor:
        with torch.enable_grad():
            value = loss(done)
        slope = torch.cat([each.flatten() for each in torch.autograd.grad(value, tensors, materialize_grads=True)])
        value = (value + 0 * (slope @ slope)).to(flat.dtype)  # not finite unless both are
        finite = value.isfinite()
        torch.where(finite, flat, sound, out=sound)
        slope = torch.where(finite, slope, mean)
        length.mul_(torch.where(finite, RECOVERY, RETREAT)).clamp_(max=1)
        mean.lerp_(slope, new_in_mean)
        square.lerp_(slope.square_(), new_in_square)
        torch.addcdiv(sound, mean * rates * (length * pace), square.sqrt().add_(1e-12), value=-1, out=flat)
        constrain()
        return value

    for step in range(steps):
        tick(step / steps)
        now.copy_(schedule[step])
        values[step] = advance()
    for tensor in tensors:
        tensor.requires_grad_(False)
        tensor.data = tensor.data.clone()
    finite = values.isfinite()
    return curve(values[finite] if 2 * finite.sum() > steps else values)


def _schedule(step: int, steps: int, momentum: float) -> list[float]:
    """The share that is done, the newest gradient's weights in the two unbiased means, and the share of the rate."""
    # The last step has no length, so the tensors end where the loss is known to be finite.
    pace = min((step + 1) / (WARM_UP * steps), (1 - (step + 1) / steps) / (1 - WARM_UP), 1.0)
    return [step / steps, (1 - momentum) / (1 - momentum ** (step + 1)), 0.01 / (1 - 0.99 ** (step + 1)), pace]


def lbfgs(
    loss: Callable[[Tensor], Tensor],
    start: Tensor,
    low: Tensor,
    high: Tensor,
    steps: int,
    tolerance: float,
    tick: Tick,
    replay: Replay = unrecorded,
) -> tuple[Tensor, list[float]]:
    """Minimises a non-negative loss within `low` and `high`. Returns the best point and the loss curve.

    It stops once `CHECK_EVERY` steps have gained less than the share `tolerance` of the loss. There is no line
    search: a step that fails is dropped, and the next is shorter. A start that is not finite raises `Diverged`.
    """

    def evaluate(point: Tensor) -> tuple[Tensor, Tensor]:
        with torch.enable_grad():
            value = loss(point.requires_grad_())
        (slope,) = torch.autograd.grad(value, point)
        point.requires_grad_(False)
        blocked = ((point <= low) & (slope > 0)) | ((point >= high) & (slope < 0))
        slope = slope.masked_fill(blocked, 0).flatten()
        return value.detach() + 0 * (slope @ slope), slope

    point = start.clamp(low, high)
    value, slope = evaluate(point)
    moves, changes = (point.new_zeros(HISTORY, point.numel()) for _ in range(2))
    scale = 0.01 * (high - low).expand_as(point).norm() / slope.norm().clamp(min=1e-20)
    length, values = point.new_ones(()), [value.clone()]

    @replay
    def advance() -> None:
        trial = (point - length * _newton_step(slope, moves, changes, scale).view_as(point)).clamp(low, high)
        trial_value, trial_slope = evaluate(trial)
        move, change = (trial - point).flatten(), trial_slope - slope
        curvature = move @ change
        convex, better = curvature > 1e-3 * move.norm() * change.norm(), trial_value < value
        for history, newest in ((moves, move), (changes, change)):
            history.copy_(torch.cat([history[1:], torch.where(convex, newest, 0)[None]]))
        scale.copy_(torch.where(convex, curvature / (change @ change), torch.where(better, 2 * scale, scale)))
        for best, tried in ((point, trial), (slope, trial_slope), (value, trial_value)):
            torch.where(better, tried, best, out=best)
        length.mul_(RETREAT).masked_fill_(better, 1)

    for step in range(1, steps + 1):
        tick(step / steps)
        advance()
        values.append(value.clone())
        if step % CHECK_EVERY == 0 and values[-1 - CHECK_EVERY] - value <= tolerance * value.abs():
            break
    return point, curve(torch.stack(values))


def _newton_step(slope: Tensor, moves: Tensor, changes: Tensor, scale: Tensor) -> Tensor:
    """The L-BFGS inverse Hessian times `slope`: both loops of the usual recursion, as two triangular solves."""
    products = (moves @ changes.T).triu()
    products = products + torch.diag(products.diagonal() == 0)  # a pair of zeros then has no effect
    first = torch.linalg.solve_triangular(products, (moves @ slope)[:, None], upper=True)[:, 0]
    rest = scale * (slope - first @ changes)
    right = (products.diagonal() * first - changes @ rest)[:, None]
    return rest + torch.linalg.solve_triangular(products.T, right, upper=False)[:, 0] @ moves


def curve(values: Tensor) -> list[float]:
    """The losses of all steps, averaged down to at most `CURVE_POINTS`. Raises `Diverged` unless they are finite."""
    if failed := int((~values.isfinite()).sum()):
        raise Diverged(
            f"The fit diverged: its loss or gradient was not finite in {failed:,} of {len(values):,} steps. "
            "Check the data, and any kernel or bandwidth that you gave, for extreme values."
        )
    return torch.nn.functional.adaptive_avg_pool1d(values[None], min(len(values), CURVE_POINTS))[0].tolist()
