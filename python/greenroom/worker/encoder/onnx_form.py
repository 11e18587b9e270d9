"""The module as an ONNX model that takes its weights as inputs, so that one serves every policy."""

from __future__ import annotations

import onnx
import onnx.inliner
import torch

from .program import Weight, aten
from .refusal import Refusal

OPSET = 18


def _rename(graph: onnx.GraphProto, names: dict[str, str]) -> None:
    """Gives every value a short name, and drops the notes, which hold paths and source."""

    def new(name: str) -> str:
        return name and names.setdefault(name, f"module.{len(names)}")

    for value in (*graph.input, *graph.output, *graph.initializer):
        value.name = new(value.name)
    for node in graph.node:
        node.input[:], node.output[:] = map(new, node.input), map(new, node.output)
        node.ClearField("name")
        for attribute in node.attribute:
            if attribute.HasField("g"):
                _rename(attribute.g, names)
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("doc_string")
        part.ClearField("metadata_props")
    graph.ClearField("value_info")


def _adaptive_max_pool(x: torch.Tensor, sizes: list[int]) -> tuple[torch.Tensor, torch.Tensor]:
    """The indices are not real: a check sees if that matters."""
    for dim, size in enumerate(sizes, -len(sizes)):
        ends = [(i * x.shape[dim] // size, -(-(i + 1) * x.shape[dim] // size)) for i in range(size)]
        x = torch.stack([x.narrow(dim, start, end - start).amax(dim) for start, end in ends], dim)
    return x, torch.zeros_like(x, dtype=torch.int64)


def _distances(x1: torch.Tensor, x2: torch.Tensor, p: float = 2, _mode: object = None) -> object:
    return torch.linalg.vector_norm(x1.unsqueeze(-2) - x2.unsqueeze(-3), p, -1)


# Common operations that PyTorch's exporter lacks.
_STAND_INS = {
    aten.adaptive_max_pool1d.default: _adaptive_max_pool,
    aten.adaptive_max_pool2d.default: _adaptive_max_pool,
    aten.adaptive_max_pool3d.default: _adaptive_max_pool,
    aten.cdist.default: _distances,
    aten.hypot.default: lambda x, y: (x * x + y * y).sqrt(),
}


def _convert(exported: torch.export.ExportedProgram) -> onnx.ModelProto:
    if any(node.target in _STAND_INS for node in exported.graph.nodes):
        exported = exported.run_decompositions(dict(_STAND_INS))
    try:
        program = torch.onnx.export(
            exported, dynamo=True, opset_version=OPSET, optimize=False, verbose=False
        )
    except torch.onnx.OnnxExporterError as error:
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        raise Refusal(
            f"PyTorch cannot write the module as ONNX, which actors run: {cause}",
            "Write that part with other operations",
        ) from None
    return onnx.inliner.inline_local_functions(program.model_proto)


def to_onnx(exported: torch.export.ExportedProgram, weights: list[Weight]) -> bytes:
    """Its inputs are x0, x1, ...: the policy's, and then the float32 weights. Its output is y."""
    graph = (model := _convert(exported)).graph
    names = {value.name: f"x{i}" for i, value in enumerate(graph.input)}
    for value in (*graph.input, *graph.output):
        value.type.tensor_type.shape.dim[0].dim_param = "batch"
    for weight in weights:
        if weight.tensor.dtype == torch.float32:
            names |= dict.fromkeys(weight.aliases, f"x{len(graph.input)}")
        if weight.stored.dtype == torch.float32:
            name = weight.aliases[0] if weight.tensor.dtype == torch.float32 else "unused"
            shape = list(weight.tensor.shape)
            graph.input.append(
                onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)
            )
    constants = [tensor for tensor in graph.initializer if tensor.name not in names]
    graph.ClearField("initializer")
    graph.initializer.extend(constants)
    graph.node.append(onnx.helper.make_node("Identity", [graph.output[0].name], ["result of all"]))
    graph.output[0].name = "result of all"
    _rename(graph, names | {"result of all": "y"})
    serialized: bytes = model.SerializeToString()
    return serialized
