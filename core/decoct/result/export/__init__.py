"""The encoder and decoder as ONNX graphs, so that a result can be used where decoct is not installed.

The graphs hold the preparation too. The modules here restate it in torch, which can be traced, and the tests hold them
to `Result.encode` and `Result.decode`.
"""

import json
import logging
import warnings
from collections.abc import Callable
from copy import deepcopy
from importlib.util import find_spec
from os import PathLike
from pathlib import Path

import torch
from torch import Tensor, nn

from decoct.data.array_preparation import ArrayPreparation
from decoct.data.folded_preparation import FoldedPreparation
from decoct.data.image_preparation import ImagePreparation
from decoct.data.preparation import Preparation
from decoct.data.tables.table_preparation import TablePreparation
from decoct.errors import DecoctError
from decoct.result.contents import Contents
from decoct.result.export.array_steps import ArraySteps, FoldedSteps
from decoct.result.export.image_steps import ImageSteps
from decoct.result.export.table_steps import TableSteps

Steps = ArraySteps | ImageSteps | TableSteps

EXAMPLE_ROWS = 3  # torch takes a size of 0 or 1 for a constant

# It warns, once for each of its operators, that torchvision is not installed.
logging.getLogger("torch.onnx._internal.exporter._registration").setLevel(logging.ERROR)


def export_onnx(result: Contents, folder: str | PathLike[str]) -> Path:
    """Writes encoder.onnx (rows -> latents) and decoder.onnx (latents -> rows), and for a table columns.json.

    A pretrained model of images is part of the graph, but text enters as its embedding. Neither has a decoder.
    """
    if find_spec("onnxscript") is None:
        raise DecoctError("Exporting to ONNX needs an extra. Run: pip install 'decoct[onnx]'")
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    steps = _steps(result.vectoriser.preparation)
    _write_encoder(result, steps, folder / "encoder.onnx")
    if result.vectoriser.embedder is None:
        decoder, latents = _on_cpu(result.codec.decoder), torch.zeros(EXAMPLE_ROWS, result.points.shape[1])
        graph = _Graph(lambda latents: steps.restore(decoder(latents)), [steps, decoder])
        _write_graph(graph, {"latents": latents}, "rows", folder / "decoder.onnx")
    if isinstance(steps, TableSteps):
        (folder / "columns.json").write_text(json.dumps(steps.columns(), indent=1), encoding="utf-8")
    return folder


def _write_encoder(result: Contents, steps: Steps, path: Path) -> None:
    preparation, embedder = result.vectoriser.preparation, result.vectoriser.embedder
    network = _on_cpu(result.codec.encoder)
    if embedder is not None and preparation.image_shape is not None:
        network = nn.Sequential(_on_cpu(embedder.image_module(preparation.image_shape)), network)
    inputs = {}
    if preparation.width:
        inputs["rows"] = steps.restore(torch.zeros(EXAMPLE_ROWS, preparation.width))
    if preparation.has_text:
        width = _on_cpu(result.codec.decoder)(torch.from_numpy(result.points[:1])).shape[1]
        inputs["embedding"] = torch.zeros(EXAMPLE_ROWS, width - preparation.width)

    def encode(*given: Tensor) -> Tensor:
        parts = [steps.prepare(given[0])] if preparation.width else []
        if embedder is not None and preparation.has_text:
            parts.append(embedder.model.text_weight * given[-1])
        return network(torch.cat(parts, 1))

    _write_graph(_Graph(encode, [steps, network]), inputs, "latents", path)


def _on_cpu(module: nn.Module) -> nn.Module:
    return deepcopy(module).to("cpu", torch.float32)


def _steps(preparation: Preparation) -> Steps:
    if isinstance(preparation, ImagePreparation):
        return ImageSteps(preparation)
    if isinstance(preparation, ArrayPreparation):
        return FoldedSteps(preparation) if isinstance(preparation, FoldedPreparation) else ArraySteps(preparation)
    assert isinstance(preparation, TablePreparation)
    return TableSteps(preparation)


class _Graph(nn.Module):
    """A function, with the modules whose weights it uses."""

    def __init__(self, function: Callable[..., Tensor], modules: list[nn.Module]) -> None:
        super().__init__()
        self.function, self.used = function, nn.ModuleList(modules)

    def forward(self, inputs: list[Tensor]) -> Tensor:
        return self.function(*inputs)


def _write_graph(graph: _Graph, inputs: dict[str, Tensor], output: str, path: Path) -> None:
    with warnings.catch_warnings(action="ignore"):  # torch's, about its own insides
        program = torch.onnx.export(
            graph.eval(),
            (list(inputs.values()),),
            input_names=list(inputs),
            output_names=[output],
            dynamic_shapes=([{0: "n"} for _ in inputs],),
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph:
        node.metadata_props.clear()  # stack traces, with this machine's paths
    program.save(path)
