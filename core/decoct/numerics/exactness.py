"""Full float32, and sums in a fixed order. Left alone, a GPU's convolutions keep three digits and do not repeat."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

from torch.backends import cuda, cudnn

SETTINGS: list[tuple[object, str, object]] = [
    (cudnn, "deterministic", True),
    (cudnn, "benchmark", False),
    (cudnn.conv, "fp32_precision", "ieee"),  # type: ignore[attr-defined]
    (cuda.matmul, "fp32_precision", "ieee"),
]
_lock = Lock()
_found: list[list[tuple[object, str, object]]] = []  # by each entry that is still inside; the first has the caller's


@contextmanager
def exact_arithmetic() -> Iterator[None]:
    """torch's settings belong to the whole process, so the last thread to leave puts the caller's own back."""
    with _lock:
        _found.append([(owner, name, getattr(owner, name)) for owner, name, _ in SETTINGS])
        for setting in SETTINGS:
            setattr(*setting)
    try:
        yield
    finally:
        with _lock:
            for setting in _found.pop():
                setattr(*setting)
