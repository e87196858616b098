"""Results that a release wrote still open, and give the answers that they gave then."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import decoct

HERE = Path(__file__).parent
STORED = sorted(each.parent for each in HERE.glob("*/*/bundle.zip"))
each_stored = pytest.mark.parametrize("folder", STORED, ids=lambda folder: f"{folder.parent.name} {folder.name}")


@pytest.fixture(autouse=True)
def beside_the_models(monkeypatch):
    monkeypatch.chdir(HERE)


def kept(folder, name):
    (path,) = folder.glob(f"{name}.*")
    return np.load(path) if path.suffix == ".npy" else pd.read_parquet(path)


def assert_same_rows(found, expected):
    if isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(found.reset_index(drop=True), expected, rtol=1e-4, atol=1e-4)
    elif expected.dtype.kind == "U" or (expected.ndim == 1 and expected.dtype.kind == "i"):
        np.testing.assert_array_equal(found, expected, strict=True)
    else:
        assert found.dtype == expected.dtype
        step = (
            1e-4 * np.ptp(expected, axis=0) + 1e-6 if expected.dtype.kind == "f" else 1
        )  # a pixel may round either way
        assert (np.abs(found.astype(float) - expected) <= step).all()


def assert_same_answers(result, folder):
    rows, latents = kept(folder, "rows"), kept(folder, "encode")
    # A pretrained model runs in bfloat16 only where the hardware has it.
    np.testing.assert_allclose(result.encode(rows), latents, atol=0.1 if "pretrained" in folder.name else 1e-4)
    assert_same_rows(result.decode(latents), kept(folder, "decode"))
    if result.labels is not None:
        assert_same_rows(result.predict(rows), kept(folder, "predict"))


@each_stored
def test_a_stored_result_opens_whole(folder):
    result, bundle = decoct.load(folder / "bundle.zip", "cpu"), zipfile.ZipFile(folder / "bundle.zip")
    for name in (each for each in bundle.namelist() if each.endswith(".npy")):
        np.testing.assert_array_equal(getattr(result, name[:-4]), np.load(io.BytesIO(bundle.read(name))), strict=True)
    assert result.diagnostics == json.loads(bundle.read("diagnostics.json"))
    assert result.options == json.loads(bundle.read("manifest.json"))["options"]
    assert result.report == bundle.read("report.html").decode()
    assert result.diagnostics["verdict"] in result._repr_html_()
    assert_same_answers(result, folder)


@each_stored
def test_saved_again_in_todays_format_it_gives_the_same_answers(folder, tmp_path):
    assert_same_answers(decoct.load(decoct.load(folder / "bundle.zip").save(tmp_path), "cpu"), folder)
