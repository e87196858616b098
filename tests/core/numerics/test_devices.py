"""The choice of a device, with stand-ins for a card that is too old or too full, and the threads' way of waiting."""

import numpy as np
import pytest
import torch

import decoct

X = np.random.default_rng(0).normal(size=(200, 4))
QUICK = {"method": "bdc", "m": 5, "effort": "low"}


@pytest.fixture(params=["old", "full"])
def unfit_card(request, monkeypatch):
    """Gives the words that name its fault."""
    ones = torch.ones

    def ones_on_a_card(*size, device=None, **more):
        if str(device).startswith("cuda") and request.param == "old":
            raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nSearch for it")
        return ones(*size, device="cpu", **more)

    monkeypatch.setattr(torch, "ones", ones_on_a_card)
    answers = {"is_available": True, "device_count": 1, "memory_reserved": 0, "memory_allocated": 0}
    for name, answer in (answers | {"mem_get_info": (1_000, 2**30)}).items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
    return {"old": "no kernel image is available", "full": "GiB free"}[request.param]


def test_auto_passes_over_a_card_that_cannot_do_the_job_and_says_why(unfit_card):
    result = decoct.distill(X, **QUICK)
    assert result.options["device"] == "cpu"
    assert any("ran on the CPU" in note and unfit_card in note for note in result.diagnostics["notes"])


def test_such_a_card_is_refused_if_it_is_named(unfit_card):
    with pytest.raises(decoct.InputError, match=f"device='cuda' cannot be used.*{unfit_card}"):
        decoct.distill(X, device="cuda", **QUICK)


def test_a_card_that_fills_up_gives_a_remedy():
    def overflow(progress):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")

    with pytest.raises(decoct.OutOfMemory, match="device='cpu'"):
        decoct.distill(X, progress=overflow, **QUICK)
