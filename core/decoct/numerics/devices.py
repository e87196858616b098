"""Which device a job runs on, and what it can do."""

import torch
from torch import Tensor

from decoct.errors import InputError


def choose_device(name: str) -> torch.device:
    """The device for the option `device`."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    device, cards = torch.device(name), torch.cuda.device_count()
    if device.type == "cuda" and (device.index or 0) >= cards:
        raise InputError(f"device={name!r} is not available: this machine has {cards} CUDA cards. Use device='auto'.")
    # MKL settles on its vector routines at the first call, and two threads that make it at once may get different ones.
    torch.ones(1, device="cpu").sqrt()
    return device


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
