"""A result as files, and back. Nothing is pickled, so loading a stranger's bundle runs none of their code."""

import io
import json
import tempfile
import zipfile
import zlib
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load as load_weights
from safetensors.torch import save as dump_weights

from decoct.data.decoded import exact_files, npy_bytes, read_decoded, write_views
from decoct.data.fitting import load_preparation
from decoct.data.limits import Limits
from decoct.encoders.blueprints import blueprint, build
from decoct.encoders.interface import Codec, Network
from decoct.encoders.layers import run
from decoct.encoders.pretrained import Embedder
from decoct.encoders.pretrained_model import PretrainedModel
from decoct.encoders.vectoriser import Vectoriser
from decoct.errors import InputError
from decoct.learners.gaussian_process import Predictor
from decoct.numerics.devices import choose_device
from decoct.numerics.exactness import exact_arithmetic
from decoct.numerics.threads import within_cores
from decoct.result.artifacts import ARRAYS, ARTIFACTS, BUNDLE, COMPACT, MANIFEST, NETWORKS, PACKED, replace_result
from decoct.result.contents import Contents, Origin
from decoct.result.packing import pack, unpack
from decoct.result.upgrades import FORMAT_VERSION, upgraded
from decoct.tasks import load_task

DAMAGE = (zipfile.BadZipFile, zlib.error, SafetensorError, EOFError, ValueError, KeyError, TypeError, RuntimeError)


def save_contents(result: Contents, report: str | None, folder: Path) -> Path:
    """Replaces an earlier result in `folder` only once the new one is written whole. Other files are left alone."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".saving-") as name:
        replace_result(Path(name), _write_files(result, report, Path(name)), folder)
    return folder


def compact_bytes(result: Contents) -> bytes:
    """compact.zip: the least that gives the points, their labels, `decoded`, `encode`, `decode` and `predict`."""
    arrays = {name: value.numpy() for name, value in _weights(result.codec).items()}
    arrays |= {name: getattr(result, name) for name in ("points", "soft_labels") if getattr(result, name) is not None}
    files = {} if result.labels is None else {"labels.npy": npy_bytes(result.labels)}
    if not _decodes_again(result):
        files |= exact_files(result.decoded)
        if _encodes_again(result):
            del arrays["points"]
    layout, files[PACKED] = pack(arrays)
    manifest = _manifest(result, list(files)) | {"packed": layout}
    files[MANIFEST] = json.dumps(manifest, separators=(",", ":"), allow_nan=False).encode()
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)  # with a fixed date, so that the same result gives the same bytes
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, content, zipfile.ZIP_STORED if name == PACKED else zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _weights(codec: Codec) -> dict[str, torch.Tensor]:
    return {f"{name}.{key}": value for name in NETWORKS for key, value in _state(getattr(codec, name)).items()}


def _state(network: Network) -> dict[str, torch.Tensor]:
    return {key: value.cpu().contiguous() for key, value in network.state_dict().items()}


def _decodes_again(result: Contents) -> bool:
    """Whether `decoded` is an array that the points give exactly. It can be many times their size."""
    if not isinstance(result.decoded, np.ndarray) or result.vectoriser.embedder is not None:
        return False
    again = _decode(result.codec, result.vectoriser, result.points, result.labels)
    return again.dtype == result.decoded.dtype and np.array_equal(again, result.decoded)


def _encodes_again(result: Contents) -> bool:
    """Whether the points are `decoded`, encoded, and that needs no pretrained model."""
    if result.vectoriser.embedder is not None:
        return False
    return np.allclose(_encode(result.codec, result.vectoriser, result.decoded), result.points, 1e-5, 1e-5)


@exact_arithmetic()
@within_cores()
def _decode(codec: Codec, vectoriser: Vectoriser, points: np.ndarray, labels: np.ndarray | None) -> Any:
    rows = run(codec.decoder, torch.as_tensor(points, device=vectoriser.device))
    return vectoriser.preparation.restore(rows.cpu().numpy(), labels)


@exact_arithmetic()
@within_cores()
def _encode(codec: Codec, vectoriser: Vectoriser, decoded: Any) -> np.ndarray:
    return run(codec.encoder, vectoriser(decoded)).cpu().numpy()


def _manifest(result: Contents, files: list[str]) -> dict[str, Any]:
    embedder, codec = result.vectoriser.embedder, result.codec
    return {
        "format_version": FORMAT_VERSION,
        "decoct_version": version("decoct"),
        "files": files,
        "options": result.options,
        "input": asdict(result.origin),
        "targets": result.task.to_json(),
        "soft_label_form": result.soft_label_form,
        "predictor": None if result.predictor is None else asdict(result.predictor),
        "model": embedder and embedder.model.model_dump(),
        "codec": {"name": codec.name, "balanced": codec.balanced},
        **{name: blueprint(getattr(codec, name)) for name in NETWORKS},
        "preparation": result.vectoriser.preparation.to_json(),
    }


def _write_files(result: Contents, report: str | None, folder: Path) -> list[str]:
    files = {f"{name}.npy": npy_bytes(array) for name in ARRAYS if (array := getattr(result, name)) is not None}
    files |= {f"{name}.safetensors": dump_weights(_state(getattr(result.codec, name))) for name in NETWORKS}
    files |= exact_files(result.decoded) | {COMPACT: compact_bytes(result)}
    if report is not None:
        files |= {"report.html": report.encode(), "diagnostics.json": _json_bytes(result.diagnostics)}
    for name, content in files.items():
        (folder / name).write_bytes(content)
    write_views(
        result.decoded, result.labels if result.classes is not None else None, result.vectoriser.preparation, folder
    )
    names = [each for each in ARTIFACTS if (folder / each).exists()]
    (folder / MANIFEST).write_bytes(_json_bytes(_manifest(result, names)))
    with zipfile.ZipFile(folder / BUNDLE, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bundle:
        for each in [*names, MANIFEST]:
            bundle.write(folder / each, each, zipfile.ZIP_STORED if each == COMPACT else None)
    return [*names, BUNDLE, MANIFEST]


def _json_bytes(content: dict[str, Any]) -> bytes:
    return (json.dumps(content, indent=1, allow_nan=False) + "\n").encode()


def open_contents(path: Path, device: str) -> Contents:
    if not path.exists():
        raise InputError(f"{str(path)!r} does not exist. Give the folder that a result was saved to, or its zip.")
    try:
        if path.is_dir():
            return _read_files(path, choose_device(device)[0])
        with zipfile.ZipFile(path) as bundle, tempfile.TemporaryDirectory() as name:
            if min(each.header_offset for each in bundle.infolist()):  # zipfile has found the compact.zip within
                raise zipfile.BadZipFile("it is cut short")
            members = [each for each in bundle.infolist() if each.filename in (*ARTIFACTS, PACKED)]
            Limits().check("unpacked_bytes", sum(each.file_size for each in members))
            bundle.extractall(name, members)
            return _read_files(Path(name), choose_device(device)[0])
    except InputError:
        raise
    except FileNotFoundError as error:
        raise InputError(f"{path.name!r} is not a whole result: it has no {Path(error.filename).name}.") from None
    except DAMAGE as error:
        raise InputError(f"{path.name!r} is not a result, or is damaged ({error}). Download it again.") from error


def _read_files(folder: Path, device: torch.device) -> Contents:
    manifest = upgraded(json.loads((folder / MANIFEST).read_bytes()))
    packed = unpack(manifest["packed"], (folder / PACKED).read_bytes()) if PACKED in manifest["files"] else {}
    arrays: dict[str, Any] = {
        name: np.load(folder / f"{name}.npy", allow_pickle=False)
        if f"{name}.npy" in manifest["files"]
        else packed.get(name)
        for name in ARRAYS
    }
    encoder, decoder = (_read_network(name, manifest, folder, packed).to(device) for name in NETWORKS)
    embedder = manifest["model"] and Embedder(PretrainedModel(**manifest["model"]), device)
    codec = Codec(encoder, decoder, **manifest["codec"])
    vectoriser = Vectoriser(load_preparation(manifest["preparation"]), embedder, device)
    if any(each.startswith("decoded.") for each in manifest["files"]):
        decoded = read_decoded(folder)
    else:
        Limits().check("unpacked_bytes", 4 * len(arrays["points"]) * vectoriser.preparation.width)
        decoded = _decode(codec, vectoriser, arrays["points"], arrays["labels"])
    if arrays["points"] is None:
        arrays["points"] = _encode(codec, vectoriser, decoded)
    whole = "report.html" in manifest["files"]
    return Contents(
        **arrays,
        soft_label_form=manifest["soft_label_form"],
        decoded=decoded,
        diagnostics=json.loads((folder / "diagnostics.json").read_bytes()) if whole else {},
        options=manifest["options"],
        codec=codec,
        vectoriser=vectoriser,
        task=load_task(manifest["targets"]),
        predictor=manifest["predictor"] and Predictor(**manifest["predictor"]),
        origin=Origin(**manifest["input"]),
        page=(folder / "report.html").read_text(encoding="utf-8") if whole else None,
    )


def _read_network(name: str, manifest: dict[str, Any], folder: Path, packed: dict[str, np.ndarray]) -> Network:
    with torch.device("meta"):  # so that a manifest cannot make us allocate more than its weights hold
        network = build(manifest[name])
    if PACKED in manifest["files"]:
        weights = {key: torch.from_numpy(packed[f"{name}.{key}"]) for key in network.state_dict()}
    else:
        weights = load_weights((folder / f"{name}.safetensors").read_bytes())
    network.load_state_dict(weights, assign=True)
    return network.eval().requires_grad_(False)
