"""A result as files, and back. Nothing is pickled, so loading a stranger's bundle runs none of their code."""

import json
import os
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

import decoct.encoders.branches
import decoct.encoders.supervised  # noqa: F401  (a network's class must be loaded before it can be built by name)
from decoct.artifacts import ARRAYS, ARTIFACTS, BUNDLE, MANIFEST, NETWORKS, replace_result
from decoct.data import Limits, load_preparation, read_decoded, write_decoded
from decoct.encoders.interface import Network
from decoct.encoders.layers import blueprint, build
from decoct.encoders.pretrained import Embedder
from decoct.errors import InputError
from decoct.features import Features
from decoct.hardware import choose_device
from decoct.methods.predictor import Predictor
from decoct.result import Origin, Result
from decoct.targets import load_targets

FORMAT_VERSION = 1


def save(result: Result, folder: Path) -> Path:
    """Replaces an earlier result in `folder` only once the new one is written whole. Other files are left alone."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".saving-") as name:
        replace_result(Path(name), _write(result, Path(name)), folder)
    return folder


def _write(result: Result, folder: Path) -> list[str]:
    for name in ARRAYS:
        if (array := getattr(result, name)) is not None:
            np.save(folder / f"{name}.npy", array, allow_pickle=False)
    for name in NETWORKS:
        weights = {key: value.cpu().contiguous() for key, value in getattr(result, name).state_dict().items()}
        (folder / f"{name}.safetensors").write_bytes(dump_weights(weights))
    write_decoded(result.decoded, result.labels if result.classes is not None else None, result.preparation, folder)
    (folder / "report.html").write_text(result.report, encoding="utf-8")
    _write_json(folder / "diagnostics.json", result.diagnostics)
    names = [each for each in ARTIFACTS if (folder / each).exists()]
    manifest = {
        "format_version": FORMAT_VERSION,
        "decoct_version": version("decoct"),
        "files": names,
        "options": result.options,
        "input": asdict(result.origin),
        "targets": None if result.targets is None else result.targets.to_json(),
        "predictor": None if result.predictor is None else asdict(result.predictor),
        "model": None if result.embedder is None else result.embedder.model,
        **{name: blueprint(getattr(result, name)) for name in NETWORKS},
        "preparation": result.preparation.to_json(),
    }
    _write_json(folder / MANIFEST, manifest)
    with zipfile.ZipFile(folder / BUNDLE, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bundle:
        for each in [*names, MANIFEST]:
            bundle.write(folder / each, each)
    return [*names, BUNDLE, MANIFEST]


def _write_json(path: Path, content: dict[str, Any]) -> None:
    path.write_text(json.dumps(content, indent=1, allow_nan=False) + "\n", encoding="utf-8")


def load(path: str | os.PathLike[str], device: str = "auto") -> Result:
    """Opens a saved folder, or a bundle.zip."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"{str(path)!r} does not exist. Give the folder that a result was saved to, or a bundle.zip.")
    try:
        if path.is_dir():
            return _read(path, choose_device(device))
        with zipfile.ZipFile(path) as bundle, tempfile.TemporaryDirectory() as name:
            members = [each for each in bundle.infolist() if each.filename in ARTIFACTS]
            Limits().check("unpacked_bytes", sum(each.file_size for each in members))
            bundle.extractall(name, members)
            return _read(Path(name), choose_device(device))
    except InputError:
        raise
    except FileNotFoundError as error:
        raise InputError(f"{path.name!r} is not a whole result: it has no {Path(error.filename).name}.") from None
    except (zipfile.BadZipFile, SafetensorError, EOFError, ValueError, KeyError, TypeError, RuntimeError) as error:
        raise InputError(f"{path.name!r} is not a result, or is damaged ({error}). Download it again.") from error


def _read(folder: Path, device: torch.device) -> Result:
    manifest = json.loads((folder / MANIFEST).read_bytes())
    if manifest["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"This result has format {manifest['format_version']}, and this decoct reads up to {FORMAT_VERSION}. "
            "Upgrade decoct."
        )
    arrays: dict[str, Any] = {
        name: np.load(folder / f"{name}.npy", allow_pickle=False) if f"{name}.npy" in manifest["files"] else None
        for name in ARRAYS
    }
    encoder, decoder = (_read_network(manifest[name], folder / f"{name}.safetensors", device) for name in NETWORKS)
    embedder = None if manifest["model"] is None else Embedder(manifest["model"], device)
    return Result(
        **arrays,
        decoded=read_decoded(folder),
        diagnostics=json.loads((folder / "diagnostics.json").read_bytes()),
        options=manifest["options"],
        encoder=encoder,
        decoder=decoder,
        features=Features(load_preparation(manifest["preparation"]), embedder, device),
        targets=manifest["targets"] and load_targets(manifest["targets"]),
        predictor=manifest["predictor"] and Predictor(**manifest["predictor"]),
        origin=Origin(**manifest["input"]),
        page=(folder / "report.html").read_text(encoding="utf-8"),
    )


def _read_network(plan: dict[str, Any], path: Path, device: torch.device) -> Network:
    with torch.device("meta"):  # so that a manifest cannot make us allocate more than its weights hold
        network = build(plan)
    network.load_state_dict(load_weights(path.read_bytes()), assign=True)
    return network.to(device).eval().requires_grad_(False)
