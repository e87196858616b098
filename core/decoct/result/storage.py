"""A result as files, and back. Nothing is pickled, so loading a stranger's bundle runs none of their code."""

import json
import tempfile
import zipfile
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load as load_weights
from safetensors.torch import save as dump_weights

from decoct.data.decoded import read_decoded, write_decoded
from decoct.data.fitting import load_preparation
from decoct.data.limits import Limits
from decoct.encoders.blueprints import blueprint, build
from decoct.encoders.interface import Codec, Network
from decoct.encoders.pretrained import Embedder
from decoct.encoders.pretrained_model import PretrainedModel
from decoct.encoders.vectoriser import Vectoriser
from decoct.errors import InputError
from decoct.learners.gaussian_process import Predictor
from decoct.numerics.devices import choose_device
from decoct.result.artifacts import ARRAYS, ARTIFACTS, BUNDLE, MANIFEST, NETWORKS, replace_result
from decoct.result.contents import Contents, Origin
from decoct.result.upgrades import FORMAT_VERSION, upgraded
from decoct.tasks import load_task


def save_contents(result: Contents, report: str, folder: Path) -> Path:
    """Replaces an earlier result in `folder` only once the new one is written whole. Other files are left alone."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".saving-") as name:
        replace_result(Path(name), _write_files(result, report, Path(name)), folder)
    return folder


def _write_files(result: Contents, report: str, folder: Path) -> list[str]:
    preparation, embedder, codec = result.vectoriser.preparation, result.vectoriser.embedder, result.codec
    for name in ARRAYS:
        if (array := getattr(result, name)) is not None:
            np.save(folder / f"{name}.npy", array, allow_pickle=False)
    for name in NETWORKS:
        weights = {key: value.cpu().contiguous() for key, value in getattr(codec, name).state_dict().items()}
        (folder / f"{name}.safetensors").write_bytes(dump_weights(weights))
    write_decoded(result.decoded, result.labels if result.classes is not None else None, preparation, folder)
    (folder / "report.html").write_text(report, encoding="utf-8")
    _write_json(folder / "diagnostics.json", result.diagnostics)
    names = [each for each in ARTIFACTS if (folder / each).exists()]
    manifest = {
        "format_version": FORMAT_VERSION,
        "decoct_version": version("decoct"),
        "files": names,
        "options": result.options,
        "input": asdict(result.origin),
        "targets": result.task.to_json(),
        "soft_label_form": result.soft_label_form,
        "predictor": None if result.predictor is None else asdict(result.predictor),
        "model": embedder and embedder.model.model_dump(),
        "codec": {"name": codec.name, "balanced": codec.balanced},
        **{name: blueprint(getattr(codec, name)) for name in NETWORKS},
        "preparation": preparation.to_json(),
    }
    _write_json(folder / MANIFEST, manifest)
    with zipfile.ZipFile(folder / BUNDLE, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bundle:
        for each in [*names, MANIFEST]:
            bundle.write(folder / each, each)
    return [*names, BUNDLE, MANIFEST]


def _write_json(path: Path, content: dict[str, Any]) -> None:
    path.write_text(json.dumps(content, indent=1, allow_nan=False) + "\n", encoding="utf-8")


def open_contents(path: Path, device: str) -> Contents:
    if not path.exists():
        raise InputError(f"{str(path)!r} does not exist. Give the folder that a result was saved to, or a bundle.zip.")
    try:
        if path.is_dir():
            return _read_files(path, choose_device(device))
        with zipfile.ZipFile(path) as bundle, tempfile.TemporaryDirectory() as name:
            members = [each for each in bundle.infolist() if each.filename in ARTIFACTS]
            Limits().check("unpacked_bytes", sum(each.file_size for each in members))
            bundle.extractall(name, members)
            return _read_files(Path(name), choose_device(device))
    except InputError:
        raise
    except FileNotFoundError as error:
        raise InputError(f"{path.name!r} is not a whole result: it has no {Path(error.filename).name}.") from None
    except (zipfile.BadZipFile, SafetensorError, EOFError, ValueError, KeyError, TypeError, RuntimeError) as error:
        raise InputError(f"{path.name!r} is not a result, or is damaged ({error}). Download it again.") from error


def _read_files(folder: Path, device: torch.device) -> Contents:
    manifest = upgraded(json.loads((folder / MANIFEST).read_bytes()))
    arrays: dict[str, Any] = {
        name: np.load(folder / f"{name}.npy", allow_pickle=False) if f"{name}.npy" in manifest["files"] else None
        for name in ARRAYS
    }
    encoder, decoder = (_read_network(manifest[name], folder / f"{name}.safetensors", device) for name in NETWORKS)
    embedder = manifest["model"] and Embedder(PretrainedModel(**manifest["model"]), device)
    return Contents(
        **arrays,
        soft_label_form=manifest["soft_label_form"],
        decoded=read_decoded(folder),
        diagnostics=json.loads((folder / "diagnostics.json").read_bytes()),
        options=manifest["options"],
        codec=Codec(encoder, decoder, **manifest["codec"]),
        vectoriser=Vectoriser(load_preparation(manifest["preparation"]), embedder, device),
        task=load_task(manifest["targets"]),
        predictor=manifest["predictor"] and Predictor(**manifest["predictor"]),
        origin=Origin(**manifest["input"]),
        page=(folder / "report.html").read_text(encoding="utf-8"),
    )


def _read_network(plan: dict[str, Any], path: Path, device: torch.device) -> Network:
    with torch.device("meta"):  # so that a manifest cannot make us allocate more than its weights hold
        network = build(plan)
    network.load_state_dict(load_weights(path.read_bytes()), assign=True)
    return network.to(device).eval().requires_grad_(False)
