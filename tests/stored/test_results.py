"""Results that a release wrote still open, and give the answers that they gave then."""

import io
import json
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import decoct
from decoct.numerics import blocks
from decoct.result.upgrades import upgraded

HERE = Path(__file__).parent
STORED = sorted(each.parent for each in HERE.glob("*/*/bundle.zip"))
each_stored = pytest.mark.parametrize("folder", STORED, ids=lambda folder: f"{folder.parent.name} {folder.name}")


@pytest.fixture(autouse=True)
def beside_the_models(monkeypatch):
    monkeypatch.chdir(HERE)


@pytest.fixture(autouse=True)
def in_bfloat16(monkeypatch):
    """As the pretrained models ran when their answers were kept. Where the hardware lacks it, torch emulates it."""
    monkeypatch.setattr("decoct.encoders.pretrained.has_bfloat16", lambda device: True)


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
    errors = np.abs(result.encode(rows) - latents)
    if "pretrained" in folder.name:  # one rounding that another processor makes can move a latent by 0.1
        assert errors.mean() < 0.03 and errors.max() < 0.2
    else:
        assert errors.max() < 1e-4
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


def retuned(value):
    if isinstance(value, dict):
        return {key: retuned(each) for key, each in value.items()}
    if isinstance(value, tuple):
        return tuple(map(retuned, value))
    return value * 0.6 if type(value) is float else value // 2 + 1 if type(value) is int else value


@each_stored
def test_no_retuning_changes_a_stored_answer(folder, tmp_path, monkeypatch):
    first = decoct.load(folder / "bundle.zip", "cpu")
    rows, resaved = kept(folder, "rows"), first.save(tmp_path)
    latents = first.encode(rows)
    for module in [module for name, module in sys.modules.items() if name.startswith("decoct.")]:
        for name, value in vars(module).items():
            # A block's size only changes the rounding.
            if name.isupper() and name not in ("FORMAT_VERSION", "LOG2_E", *vars(blocks)):
                monkeypatch.setattr(module, name, retuned(value))
    for path in (folder / "bundle.zip", resaved):
        assert_same_answers(decoct.load(path, "cpu"), folder)
    np.testing.assert_allclose(decoct.load(resaved, "cpu").encode(rows), latents, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("array-whole", "logits"),
        ("array-elbo", "one_hot_means"),
        ("array-responses", "responses"),
        ("table-rows", None),
    ],
)
def test_the_form_of_old_soft_labels_is_known(name, form, tmp_path):
    result = decoct.load(HERE / "0.1.0" / name / "bundle.zip")
    assert result.soft_label_form == decoct.load(result.save(tmp_path)).soft_label_form == form


def test_a_large_old_set_held_one_hot_means():
    manifest = json.loads(zipfile.ZipFile(HERE / "0.1.0/array-whole/bundle.zip").read("manifest.json"))
    manifest["options"]["m"] = 43_691  # times three classes, one more than 2 ** 17
    assert upgraded(manifest)["soft_label_form"] == "one_hot_means"
