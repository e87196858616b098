"""What every encoder is given, and what it gives back."""

from dataclasses import dataclass, field
from typing import Any, Literal

from torch import Generator, Tensor, nn

from decoct.options import Effort
from decoct.progress import Tick
from decoct.tasks.task import Task


class Network(nn.Module):
    """A map from float32 rows (n, a) to float32 rows (n, b) that is rebuilt from JSON and weights, never a pickle.

    A subclass passes its constructor's arguments on as keywords, and they hold every number that shapes its answers.
    In eval mode each row's output depends on that row alone. Parameters are made on the default device.
    """

    def __init__(self, **config: Any) -> None:
        super().__init__()
        self.config = config


@dataclass(frozen=True)
class Training:
    """The training rows, shuffled, on the job's device. No held-out row is among them."""

    rows: Tensor  # (n, d), prepared
    targets: Tensor  # (n, t)
    task: Task
    image_shape: tuple[int, int, int] | None  # (height, width, channels), where rows are flat images in 0..1
    effort: Effort
    generator: Generator  # on the rows' device; the source of all randomness
    tick: Tick
    judging: int = 0  # how many of the last rows have no equal among the others, and can judge a choice


@dataclass(frozen=True)
class Codec:
    """An encoder (d -> p) and its decoder (p -> d), in eval mode, whose latents have a size that suits learners."""

    encoder: Network
    decoder: Network
    name: Literal["linear", "autoencoder", "supervised"] = "linear"
    balanced: bool = False  # see `decoct.encoders.pca.balanced`
    # What the fit has to report, which is not stored with the codec.
    losses: dict[str, list[float]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    p_curve: list[dict[str, float]] = field(default_factory=list)


@dataclass(frozen=True)
class EncodedRows:
    """Rows in both spaces, with their targets."""

    rows: Tensor  # (n, d), prepared
    latents: Tensor  # (n, p)
    targets: Tensor  # (n, t)

    def __getitem__(self, index: Tensor | slice) -> "EncodedRows":
        return EncodedRows(self.rows[index], self.latents[index], self.targets[index])
