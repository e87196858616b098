"""Which device a job runs on, and what it can do."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from decoct.errors import InputError, OutOfMemory

HUGE_BYTES = 2**22  # from which numpy asks for huge pages
ALIGNMENT = 64  # torch's own. MKL's rounding depends on it, and a seed must repeat.


def choose_device(name: str, needed_bytes: int = 0) -> tuple[torch.device, list[str]]:
    """The device for the option `device`, with a note if "auto" passes over a card."""
    # MKL settles on its vector routines at the first call, and two threads that make it at once may get different ones.
    torch.ones(1, device="cpu").sqrt()
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu"), []
    card, cards = torch.device("cuda" if name == "auto" else name), torch.cuda.device_count()
    if (card.index or 0) >= cards:
        raise InputError(f"device={name!r} is not available: this machine has {cards} CUDA cards. Use device='auto'.")
    if (fault := _fault_of(card, needed_bytes)) is None:
        return card, []
    if name != "auto":
        raise InputError(f"device={name!r} cannot be used, since {fault}. Use device='auto'.")
    return torch.device("cpu"), [f"The job ran on the CPU, since {fault}."]


def _fault_of(card: torch.device, needed_bytes: int) -> str | None:
    try:
        torch.ones(1, device=card).item()  # torch lists a card as available even if it has no kernels for it
        unused = torch.cuda.memory_reserved(card) - torch.cuda.memory_allocated(card)
        free = torch.cuda.mem_get_info(card)[0] + unused
    except RuntimeError as error:
        return f"torch {torch.__version__} cannot use the GPU ({str(error).partition(chr(10))[0]})"
    if needed_bytes > free:
        return f"it needs about {needed_bytes / 2**30:.1f} GiB on the GPU, which has {free / 2**30:.1f} GiB free"
    return None


@contextmanager
def explaining_a_full_card() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise OutOfMemory("The GPU ran out of memory. Lower m, p or effort, or give device='cpu'.") from error


def large_empty(like: Tensor, *shape: int) -> Tensor:
    """`like.new_empty(shape)`. numpy asks Linux for huge pages, which are first filled five times as fast."""
    if like.device.type != "cpu" or (size := math.prod(shape) * like.element_size()) < HUGE_BYTES:
        return like.new_empty(shape)
    space = torch.from_numpy(np.empty(size + ALIGNMENT, np.uint8))
    return space[-space.data_ptr() % ALIGNMENT :][:size].view(like.dtype).view(shape)


def has_bfloat16(device: torch.device) -> bool:
    """Whether bfloat16 products run in hardware. Emulated, they are far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu._is_avx512_bf16_supported())


def coarse_matmul(a: Tensor, b: Tensor) -> Tensor:
    """a @ b to about three digits, up to four times faster: for sums whose sampling noise is larger than that."""
    if not has_bfloat16(a.device):
        return a @ b
    return (a.bfloat16() @ b.bfloat16()).to(a.dtype)
