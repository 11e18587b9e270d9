"""Writes an exported module as the list of calls that docs/formats.md describes."""

from __future__ import annotations

import math
import operator
from dataclasses import dataclass
from typing import Any

import torch
from torch.export.graph_signature import InputKind

from .refusal import Refusal, depends_on_values, line_of, mixes_rows

aten = torch.ops.aten

# A view needs strides that another device's kernels may not give, and `empty` is not pure.
_STAND_INS = {
    aten.view.default: aten.reshape.default,
    aten._unsafe_view.default: aten.reshape.default,
    aten.view_as.default: aten.reshape_as.default,
    aten.lift_fresh_copy.default: aten.clone.default,
    aten.empty.memory_format: aten.zeros.default,
    aten.empty_like.default: aten.zeros_like.default,
    aten.new_empty.default: aten.new_zeros.default,
}
_GIVE_NO_TENSOR = ("aten::_assert", "aten::sym_")


@dataclass
class Weight:
    aliases: list[str]  # What the export calls it, which is several things if it is tied.
    tensor: torch.Tensor  # The module's own.

    @property
    def name(self) -> str:
        return self.aliases[0].removeprefix("module.")

    @property
    def stored(self) -> torch.Tensor:
        if self.tensor.dtype in (torch.float32, torch.float64):
            return self.tensor.detach()
        return self.tensor.detach().to(
            torch.float32 if self.tensor.is_floating_point() else torch.int64
        )

    @property
    def learned(self) -> bool:
        return isinstance(self.tensor, torch.nn.Parameter) and self.tensor.requires_grad


def tensors_of(exported: torch.export.ExportedProgram) -> dict[str, tuple[str, torch.Tensor]]:
    """For each placeholder that is not an observation: its name in the module, and its value."""
    known = {**exported.state_dict, **exported.constants}
    return {
        spec.arg.name: (spec.target, known[spec.target])
        for spec in exported.graph_signature.input_specs
        if spec.kind != InputKind.USER_INPUT
    }


class Program:
    """Values are numbered: the inputs, the weights, and then what each call gives."""

    def __init__(
        self,
        exported: torch.export.ExportedProgram,
        operations: list[str],
        momenta: dict[int, float],
        copies_inputs: bool,
    ) -> None:
        """`momenta` has those of the batch norms that move, by the address of their mean."""
        self.weights: list[Weight] = []
        self.calls: list[dict[str, Any]] = []
        self.row_bytes = 0  # Of all that the calls give.
        self._operations, self._momenta = set(operations), momenta
        self._places: dict[torch.fx.Node, Any] = {}
        self._addresses: dict[int, int] = {}  # Of the weights, by their numbers.
        self._count = 0
        self._read_placeholders(exported, copies_inputs)
        (self.result,) = self._read(exported.graph_module, gradients=True)

    def _read_placeholders(self, exported: torch.export.ExportedProgram, copies: bool) -> None:
        nodes, tensors = exported.graph.find_nodes(op="placeholder"), tensors_of(exported)
        inputs = [node for node in nodes if node.name not in tensors]
        self._rows = inputs[0].meta["val"].shape[0].node.expr
        self._places |= {node: self._new_value() for node in inputs}
        tied: dict[Any, list[torch.fx.Node]] = {}
        for node in (node for node in nodes if node.name in tensors):
            tensor = tensors[node.name][1]
            tied.setdefault((tensor.data_ptr(), tensor.shape, tensor.stride()), []).append(node)
        for group in (group for group in tied.values() if any(node.users for node in group)):
            aliases = [tensors[node.name][0] for node in group]
            self.weights.append(Weight(aliases, tensors[group[0].name][1]))
            self._addresses[self._count] = self.weights[-1].tensor.data_ptr()
            self._places |= dict.fromkeys(group, self._new_value())
        for node, place in list(self._places.items()):
            dtype = node.meta["val"].dtype
            if node in inputs and copies:
                self._places[node] = self._add("aten::clone", {"self": place})
            elif node not in inputs and dtype not in (torch.float32, torch.float64, torch.int64):
                cast = {"self": place, "dtype": self._encode(dtype, node)}
                self._places[node] = self._add("aten::to.dtype", cast)

    def _new_value(self) -> dict[str, int]:
        self._count += 1
        return {"value": self._count - 1}

    def _add(self, op: str, arguments: dict[str, Any], results: int | None = None) -> Any:
        self.calls.append({"op": op, "arguments": arguments, "results": results or 1})
        return self._new_value() if results is None else [self._new_value() for _ in range(results)]

    def _read(self, module: torch.fx.GraphModule, gradients: bool) -> list[Any]:
        """Returns the places of the graph's results."""
        for node in module.graph.nodes:
            if node.op != "call_function":
                continue
            if node.target is operator.getitem:
                self._places[node] = self._places[node.args[0]][node.args[1]]
            elif node.target is torch.ops.higher_order.wrap_with_set_grad_enabled:
                enabled, body, *given = node.args
                inner = getattr(module, body.target)
                for placeholder, outer in zip(inner.graph.find_nodes(op="placeholder"), given):
                    self._places[placeholder] = self._encode(outer, node)
                self._places[node] = self._read(inner, enabled)
            elif isinstance(node.target, torch._ops.OpOverload):
                self._read_call(node, gradients)
            elif isinstance(node.target, torch._ops.HigherOrderOperator):
                raise Refusal(
                    f"a policy cannot hold {node.target.__name__}",
                    "Use torch.where in place of torch.cond, and `precision` in place of autocast",
                    line_of(node),
                )
        (output,) = module.graph.find_nodes(op="output")
        return [self._encode(result, output) for result in output.args[0]]

    def _read_call(self, node: torch.fx.Node, gradients: bool) -> None:
        if node.target.name().startswith(_GIVE_NO_TENSOR):
            return
        op = _STAND_INS.get(node.target, node.target)
        result = node.meta.get("val")
        is_list = isinstance(result, (list, tuple))
        for part in result if is_list else [result]:
            if not isinstance(part, torch.Tensor):
                raise depends_on_values(line_of(node))
            is_view = any(given.alias_info for given in op._schema.returns)
            self.row_bytes += (
                self._size(part.numel(), node)[0] * part.element_size() * (not is_view)
            )
        self._check_pure(op, node)
        names = [argument.name for argument in op._schema.arguments]
        given = dict(zip(names, node.args)) | {k: v for k, v in node.kwargs.items() if k in names}
        arguments = {name: self._encode(value, node) for name, value in given.items()}
        self._places[node] = self._add(op.name(), arguments, len(result) if is_list else None)
        if not gradients:
            self.calls[-1]["gradients"] = False
        if op is aten.batch_norm.default:
            if arguments["training"]:
                raise mixes_rows(line_of(node))
            mean = self._addresses.get(arguments["running_mean"]["value"], 0)
            if mean in self._momenta:
                self.calls[-1]["momentum"] = self._momenta[mean]

    def _check_pure(self, op: torch._ops.OpOverload, node: torch.fx.Node) -> None:
        space, _, name = op._schema.name.partition("::")
        if space == "aten" and name.strip("_") in self._operations:
            return
        advice = "Write it with other operations"
        if torch.Tag.nondeterministic_seeded in op.tags:
            advice = "Random numbers would make the learner disagree with the actors"
        raise Refusal(f"{op.name()} is not among a policy's operations", advice, line_of(node))

    def _size(self, size: int | torch.SymInt, node: torch.fx.Node) -> tuple[int, int]:
        """As so much for each row, and so much more."""
        if isinstance(size, int):
            return 0, size
        formula = size.node.expr
        if formula.free_symbols - {self._rows}:
            raise depends_on_values(line_of(node))
        sizes = [int(formula.subs(self._rows, rows)) for rows in (1, 2, 3, 1000)]
        each = sizes[1] - sizes[0]
        if sizes[2:] != [sizes[0] + 2 * each, sizes[0] + 999 * each]:
            raise mixes_rows(line_of(node))
        return each, sizes[0] - each

    def _encode(self, value: Any, node: torch.fx.Node) -> Any:
        if isinstance(value, torch.fx.Node):
            if value in self._places:
                return self._places[value]
            if not isinstance(value.meta.get("val"), (int, torch.SymInt)):
                raise mixes_rows(line_of(node))
            each, more = self._size(value.meta["val"], node)
            return {"rows": [each, more]} if each else more
        if isinstance(value, (list, tuple)):
            return [self._encode(part, node) for part in value]
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": str(value)}
        if isinstance(value, (torch.dtype, torch.memory_format, torch.layout)):
            return {"constant": str(value).removeprefix("torch.")}
        if isinstance(value, torch.device):
            return None  # It is always the learner's.
        if isinstance(value, complex):
            raise Refusal("a policy cannot hold a complex constant", "Use two reals", line_of(node))
        return value
