"""The encoder and decoder as ONNX graphs, so that a result can be used where decoct is not installed.

The graphs hold the preparation too. The modules here restate it in torch, which can be traced, and the tests hold them
to `Result.encode` and `Result.decode`.
"""

from decoct.export.graphs import export_onnx

__all__ = ["export_onnx"]
