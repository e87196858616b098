"""Runs a step many times. A GPU gets through its hundreds of small kernels far sooner than Python can launch them."""

from collections.abc import Callable
from functools import cache
from threading import Lock
from typing import Any

import torch
from torch import Generator

Step = Callable[[], Any]
Replay = Callable[[Step], Step]

_ONE_AT_A_TIME = Lock()  # jobs in several threads share a card's recording stream, and its workspace


def unrecorded(step: Step) -> Step:
    return step


def replay_with(generator: Generator) -> Replay:
    """For steps on the generator's device that draw from no other, and never wait on the host.

    All that differs between a step's calls must be in tensors that change in place. Each call may overwrite what the
    last returned.
    """
    return (lambda step: _Recorded(step, generator)) if generator.device.type == "cuda" else unrecorded


@cache
def _recording_stream(card: int) -> Any:
    return torch.cuda.Stream(card)


class _Recorded:
    """The first call is a plain one, which loads the kernels. The second records a CUDA graph for it and the rest."""

    def __init__(self, step: Step, generator: Generator) -> None:
        self._step, self._generator, self._calls = step, generator, 0
        self._graph, self._launched = torch.cuda.CUDAGraph(), torch.cuda.Event()

    def __call__(self) -> Any:
        self._calls += 1
        self._launched.synchronize()  # or progress would run far ahead of the card, and cancelling would lag
        with _ONE_AT_A_TIME, torch.cuda.device(self._generator.device):
            if self._calls <= 2:
                usual, aside = torch.cuda.current_stream(), _recording_stream(torch.cuda.current_device())
                aside.wait_stream(usual)
                with torch.cuda.stream(aside):
                    self._result = self._step() if self._calls == 1 else self._record()
                usual.wait_stream(aside)
            if self._calls >= 2:
                self._launched.record()
                self._graph.replay()
        return self._result

    def _record(self) -> Any:
        torch.cuda.empty_cache()  # or every finished graph's memory stays reserved, out of reach of a recording
        self._graph.register_generator_state(self._generator)
        self._graph.capture_begin(capture_error_mode="thread_local")
        try:
            return self._step()
        finally:
            self._graph.capture_end()
