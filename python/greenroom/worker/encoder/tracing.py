"""Runs the user's module as it acts, and has torch.export follow it."""

from __future__ import annotations

import contextlib
import sys
import traceback
from typing import Any
from unittest import mock

import torch
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode, is_concrete_int

from .inputs import Inputs
from .refusal import Refusal, depends_on_values, fixes_the_batch, line_in

# Export would fix a size of 1, and could take a common one for some layer's own.
_TRACED_ROWS = 7


def describe(result: Any) -> str:
    is_tensor = isinstance(result, torch.Tensor)
    return f"the shape {list(result.shape)}" if is_tensor else f"a {type(result).__name__}"


class _Watcher(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Skips any dropout that `eval()` has left on, and notices when the batch's size gets fixed."""

    def __init__(self, rows: Any, dropouts: dict[str, None]) -> None:
        super().__init__()
        self.rows, self.dropouts = rows, dropouts

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        if isinstance(self.rows, torch.SymInt) and is_concrete_int(self.rows):
            raise fixes_the_batch(line_in(traceback.extract_stack()))
        kwargs, name = kwargs or {}, getattr(function, "__name__", "")
        if "dropout" in name:
            self.note_dropout(kwargs.get("p", args[1] if len(args) > 1 else 0))
            return args[0] if args else kwargs["input"]
        if name == "scaled_dot_product_attention" and "dropout_p" in kwargs:
            self.note_dropout(kwargs.pop("dropout_p"))
        return function(*args, **kwargs)

    def note_dropout(self, share: float) -> None:
        stack = traceback.extract_stack()
        in_a_layer = any(frame.filename.endswith("nn/modules/dropout.py") for frame in stack)
        if share and not in_a_layer:
            self.dropouts[line_in(stack).partition(": ")[0].rpartition("/")[2]] = None


class Encoder(torch.nn.Module):  # type: ignore[misc]
    """From a policy's inputs to its features, by way of the user's `module`."""

    def __init__(self, module: torch.nn.Module, inputs: Inputs) -> None:
        super().__init__()
        self.module, self.inputs = module, inputs
        # Layers by their names, and calls by their lines.
        self.dropouts = dict.fromkeys(
            name for name, layer in module.named_modules() if _drops(layer)
        )

    def forward(self, columns: list[torch.Tensor]) -> torch.Tensor:
        rows = columns[0].shape[0]
        for column in columns[1:]:
            torch._check(column.shape[0] == rows)
        observation, added = self.inputs.as_seen(columns)
        with _Watcher(rows, self.dropouts):
            features = self.module(observation)
        shape = list(features.shape) if isinstance(features, torch.Tensor) else []
        if isinstance(rows, int) and (len(shape) != 2 or shape[0] != rows or not shape[1]):
            raise Refusal(
                f"the module must give [batch, features], and for a batch of {rows} it gave "
                + describe(features),
                "Return one tensor, such as x.flatten(1), or x.mean(1) over entities",
            )
        return torch.cat([features.float(), *added], 1) if added else features.float()


def _drops(layer: torch.nn.Module) -> bool:
    is_dropout = isinstance(layer, torch.nn.modules.dropout._DropoutNd)
    has_its_own = isinstance(layer, (torch.nn.MultiheadAttention, torch.nn.RNNBase))
    return bool(layer.p if is_dropout else has_its_own and layer.dropout)


def _length(value: Any) -> Any:
    return value.shape[0] if isinstance(value, torch.Tensor) else len(value)


def trace(encoder: Encoder) -> torch.export.ExportedProgram:
    columns = encoder.inputs.sample(_TRACED_ROWS)
    free = [{0: torch.export.Dim.DYNAMIC} for _ in columns]
    homes = {type(layer).__module__ for layer in encoder.module.modules()}
    with contextlib.ExitStack() as patches:
        # Python's own `len` must return a plain number, which would fix the size of the batch.
        for home in filter(lambda name: not name.startswith("torch."), homes & sys.modules.keys()):
            patches.enter_context(mock.patch.object(sys.modules[home], "len", _length, create=True))
        try:
            return torch.export.export(encoder, (columns,), dynamic_shapes=(free,), strict=False)
        except Refusal:
            raise
        except Exception as error:
            line = line_in(traceback.extract_tb(error.__traceback__))
            if isinstance(error, GuardOnDataDependentSymNode):
                raise depends_on_values(line) from None
            raise Refusal(
                f"torch.export cannot follow the module: {str(error).strip().splitlines()[0]}",
                "In forward, use only PyTorch's operations on tensors, and not numpy's",
                line,
            ) from None
