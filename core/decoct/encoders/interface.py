"""What every encoder is given, and what it gives back."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from torch import Generator, Tensor, nn

from decoct.options import Effort
from decoct.progress import Tick


class Network(nn.Module):
    """A map from float32 rows (n, a) to float32 rows (n, b) that is rebuilt from JSON and weights, never a pickle.

    A subclass passes its constructor's arguments on as keywords. In eval mode each row's output depends on that row
    alone. The constructor makes its parameters on the default device; the caller moves them.
    """

    kinds: ClassVar[dict[str, type["Network"]]] = {}

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        Network.kinds[cls.__name__] = cls

    def __init__(self, **config: Any) -> None:
        super().__init__()
        self.config = config


@dataclass(frozen=True)
class Training:
    """The training rows, shuffled, on the job's device. No held-out row is among them."""

    rows: Tensor  # (n, d), prepared
    targets: Tensor | None  # int64 class positions (n,), or standardised float32 responses (n, t)
    image_shape: tuple[int, int, int] | None  # (height, width, channels), where rows are flat images in 0..1
    effort: Effort
    generator: Generator  # on the rows' device; the source of all randomness
    tick: Tick


@dataclass(frozen=True)
class Codec:
    """An encoder (d -> p) and its decoder (p -> d), in eval mode.

    The training rows' latents have mean 0, and variances that average 1, which suits stock learners.
    """

    encoder: Network
    decoder: Network
    losses: dict[str, list[float]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
