"""`budget`: compact.zip fits, holds the whole result, and spends its bytes well."""

import re

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis.extra import numpy as arrays

import decoct
from decoct.encoders.interface import Training
from decoct.encoders.telling import telling_codecs
from decoct.numerics.rounding import rounded
from decoct.progress import silent
from decoct.result.packing import pack, unpack
from decoct.tasks.classes import Classes

QUICK = {"effort": "low", "evaluate": False}
RNG = np.random.default_rng(0)
WIDE = (RNG.normal(size=(600, 6)) @ RNG.normal(size=(6, 300)) + 0.1 * RNG.normal(size=(600, 300))).astype(np.float32)
PICTURES = np.kron(RNG.integers(0, 200, (300, 4, 4)), np.ones((5, 5))).astype(np.uint8)
BRIGHT = PICTURES[:, 0, 0] > 100
TABLE = pd.DataFrame({"a": RNG.normal(size=900), "b": RNG.choice(list("xyz"), 900), "c": RNG.integers(0, 99, 900)})
JOBS = {
    "images for a distribution": (PICTURES, None, 9_000, {"method": "bdc"}),
    "images for learners": (PICTURES, BRIGHT, 4_000, {"method": "ld"}),
    "images for a network": (PICTURES[:24], BRIGHT[:24], 2_300, {"method": "ld", "learner": "convnet"}),
    "real images": (PICTURES, None, 6_000, {"method": "bdc", "output": "rows"}),
    "wide numbers": (WIDE, None, 14_000, {"method": "bdc"}),
    "a table": (TABLE, None, 4_500, {"method": "bdc", "label": "b"}),
    "a given size": (PICTURES, None, 5_000, {"method": "bdc", "m": 40}),
}


@pytest.mark.parametrize("name", JOBS)
def test_compact_zip_fits_and_is_the_result_in_hand(name, tmp_path):
    x, y, budget, options = JOBS[name]
    result = decoct.distill(x, y, budget=budget, **options, **QUICK)
    size, loaded = (result.save(tmp_path) / "compact.zip").stat().st_size, decoct.load(tmp_path / "compact.zip")
    assert 0.6 * budget < size == result.diagnostics["bytes"]["output"] <= budget
    assert len(result.points) == options.get("m", result.diagnostics["m"])
    np.testing.assert_allclose(loaded.points, result.points, atol=1e-4)
    np.testing.assert_array_equal(loaded.decoded, result.decoded)
    np.testing.assert_array_equal(loaded.encode(x[:20]), result.encode(x[:20]))
    if result.labels is not None:
        np.testing.assert_array_equal(loaded.predict(x[:20]), result.predict(x[:20]))


@pytest.mark.parametrize("name", ["images for learners", "a table", "a given size"])
def test_too_small_a_budget_is_refused_with_the_least_that_does(name):
    x, y, _, options = JOBS[name]
    with pytest.raises(decoct.InputError, match=r"budget=500 is too small: this job needs [\d,]+ bytes") as refusal:
        decoct.distill(x, y, budget=500, **options, **QUICK)
    least = int(re.search(r"needs ([\d,]+)", str(refusal.value))[1].replace(",", ""))
    assert decoct.distill(x, y, budget=least, **options, **QUICK).diagnostics["bytes"]["output"] <= least
    with pytest.raises(decoct.InputError, match="too small"):
        decoct.distill(x, y, budget=least - 1, **options, **QUICK)


def test_a_budget_beats_a_plain_job_of_more_bytes(handwritten):
    x, test, y, truth = handwritten
    plain, tight = (
        decoct.distill(x.reshape(-1, 8, 8), y, method="ld", **each, **QUICK) for each in ({"m": 12}, {"budget": 4_200})
    )
    assert plain.diagnostics["bytes"]["output"] > 4_200
    ours, theirs = (np.mean(each.predict(test) == truth) for each in (tight, plain))
    assert ours > theirs + 0.02


def test_a_narrow_encoder_keeps_the_direction_that_tells_the_classes_apart():
    x = torch.randn(3000, 24, generator=torch.Generator().manual_seed(0)) * torch.linspace(2, 1, 24)
    labels = (x[:, -1] > 0).numpy()  # by the column that varies least
    task, _ = Classes.found_in(labels)
    training = Training(x, torch.from_numpy(task.to_targets(labels)), task, None, "low", torch.Generator(), silent)
    codec = telling_codecs(training, 12)(3)
    lost = (codec.decoder(codec.encoder(x)) - x).var(0) / x.var(0)
    assert lost[-1] < 0.1 and lost[:-1].mean() > 0.8


def test_without_a_budget_the_matrices_take_under_a_quarter_of_their_bytes():
    sizes = decoct.distill(WIDE, method="bdc", m=20, p=32, encoder="linear", **QUICK).diagnostics["bytes"]
    assert sizes["output"] < (sizes["encoder"] + sizes["decoder"]) / 4 + sizes["points"]


def test_a_reused_encoder_gives_the_same_latents():
    first = decoct.distill(PICTURES, method="bdc", m=10, p=8, encoder="linear", **QUICK)
    second = decoct.distill(PICTURES, method="bdc", budget=12_000, encoder_from=first, **QUICK)
    np.testing.assert_array_equal(second.encode(PICTURES), first.encode(PICTURES))


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(arrays.arrays(arrays.floating_dtypes(endianness="<") | arrays.integer_dtypes(endianness="<"), (3, 5)))
def test_packing_loses_nothing(array):
    given = {"a": array, "one": array[0, :1].reshape(()), "none": array[:0]}
    for name, found in unpack(*pack(given)).items():
        np.testing.assert_array_equal(found, given[name], strict=True)


@pytest.mark.parametrize("steps", [1, 3, 16, 256])
def test_rounded_numbers_pack_to_near_their_entropy(steps):
    values = rounded(7 * torch.randn(200, 100, generator=torch.Generator().manual_seed(0)), steps).numpy()
    entropy = np.log2(steps * (2 * np.pi * np.e) ** 0.5)
    assert entropy - 0.2 < 8 * len(pack({"a": values})[1]) / values.size < entropy + 0.6
