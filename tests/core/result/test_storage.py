import json
import zipfile

import numpy as np
import pytest
import torch

import decoct

NAMES = np.array(["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"])


@pytest.fixture(scope="module")
def result(handwritten):
    x, _, y, _ = handwritten
    images = x.reshape(-1, 8, 8).astype(np.uint8)
    return decoct.distill(images, NAMES[y], method="ld", ipc=2, p=12, effort="low", evaluate=False)


@pytest.mark.parametrize("name", ["", "bundle.zip"])
def test_a_saved_result_opens_whole(result, handwritten, tmp_path, name):
    loaded, test = decoct.load(result.save(tmp_path) / name), handwritten[1].reshape(-1, 8, 8)
    for field in ("points", "labels", "classes", "soft_labels", "weights", "indices", "decoded"):
        np.testing.assert_array_equal(getattr(loaded, field), getattr(result, field), strict=True)
    assert (loaded.diagnostics, loaded.options, loaded.report) == (result.diagnostics, result.options, result.report)
    np.testing.assert_array_equal(loaded.encode(test), result.encode(test))
    np.testing.assert_array_equal(loaded.predict(test), result.predict(test))
    np.testing.assert_array_equal(loaded.decode(loaded.points), result.decoded)


def test_the_compact_file_is_enough_and_its_size_is_the_one_reported(result, handwritten, tmp_path):
    kept, test = (result.save(tmp_path / "all") / "compact.zip").rename(tmp_path / "kept.zip"), handwritten[1]
    loaded, test = decoct.load(kept), test.reshape(-1, 8, 8)
    assert kept.stat().st_size == result.diagnostics["bytes"]["output"]
    for field in ("points", "labels", "soft_labels", "decoded"):
        np.testing.assert_array_equal(getattr(loaded, field), getattr(result, field), strict=True)
    np.testing.assert_array_equal(loaded.encode(test), result.encode(test))
    np.testing.assert_array_equal(loaded.predict(test), result.predict(test))
    np.testing.assert_array_equal(loaded.decode(loaded.points), result.decoded)
    np.testing.assert_array_equal(decoct.load(loaded.save(tmp_path / "again")).points, result.points)


@pytest.mark.parametrize("output", ["synthetic", "rows"])
@pytest.mark.parametrize("label", [None, 3])
def test_wide_rows_are_kept_only_if_the_points_do_not_give_them(output, label, tmp_path):
    x = np.random.default_rng(0).normal(size=(300, 400))
    options = {"method": "bdc", "m": 50, "p": 2, "effort": "low", "evaluate": False}
    result = decoct.distill(x, label=label, output=output, **options)
    assert (result.diagnostics["bytes"]["output"] > result.decoded.nbytes / 2) == (output == "rows")
    np.testing.assert_array_equal(
        decoct.load(result.save(tmp_path) / "compact.zip").decoded, result.decoded, strict=True
    )


def test_regression_opens_whole(waves, tmp_path):
    x, test, y, _ = waves
    result = decoct.distill(x, y[:, 1], method="ld", m=20, effort="low", evaluate=False)
    np.testing.assert_array_equal(decoct.load(result.save(tmp_path)).predict(test), result.predict(test), strict=True)


def test_the_bundle_holds_every_other_file_at_its_top(result, tmp_path):
    names = {each.name for each in result.save(tmp_path).iterdir()}
    assert {"points.npy", "labels.npy", "decoded.npy", "decoder.safetensors", "report.html", "images.zip"} <= names
    assert set(zipfile.ZipFile(tmp_path / "bundle.zip").namelist()) == names - {"bundle.zip"}


def test_saving_replaces_an_earlier_result_and_nothing_else(result, tmp_path):
    (tmp_path / "mine.txt").write_text("keep")
    result.save(tmp_path)
    decoct.distill(np.eye(30), method="bdc", m=3, effort="low").save(tmp_path)
    assert decoct.load(tmp_path).labels is None
    assert {"labels.npy", "images.zip", "mine.txt"} & {each.name for each in tmp_path.iterdir()} == {"mine.txt"}


def test_saving_never_overwrites_a_users_own_file(result, tmp_path):
    (tmp_path / "labels.npy").write_text("mine")
    with pytest.raises(decoct.InputError, match=r"labels\.npy"):
        result.save(tmp_path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["mine"]


def test_damage_is_named(result, tmp_path):
    result.save(tmp_path)
    (tmp_path / "bundle.zip").write_bytes((tmp_path / "bundle.zip").read_bytes()[:-50])
    with pytest.raises(decoct.InputError, match="damaged"):
        decoct.load(tmp_path / "bundle.zip")
    np.save(tmp_path / "labels.npy", np.array([print]), allow_pickle=True)
    with pytest.raises(decoct.InputError, match="allow_pickle"):
        decoct.load(tmp_path)
    (tmp_path / "points.npy").unlink()
    with pytest.raises(decoct.InputError, match=r"no points\.npy"):
        decoct.load(tmp_path)
    (tmp_path / "manifest.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(decoct.InputError, match="Upgrade"):
        decoct.load(tmp_path)


def test_encoder_from_reuses_a_saved_encoder_and_records_no_path(result, handwritten, tmp_path):
    x, test, y, _ = handwritten
    options = {"method": "bdc", "m": 20, "effort": "low", "evaluate": False, "encoder_from": result.save(tmp_path)}
    again = decoct.distill(x[:600].reshape(-1, 8, 8), y[:600], **options)
    np.testing.assert_array_equal(again.encode(test), result.encode(test))
    assert str(tmp_path) not in json.dumps(again.options)
    assert any("flatters" in note for note in again.diagnostics["notes"])
    with pytest.raises(decoct.InputError):
        decoct.distill(x[:, :50], **options)


def test_a_torch_dataset_holds_class_positions(result):
    points, positions = next(iter(torch.utils.data.DataLoader(result.torch_dataset(), batch_size=100)))
    np.testing.assert_array_equal(points, result.points)
    np.testing.assert_array_equal(result.classes[positions], result.labels)
