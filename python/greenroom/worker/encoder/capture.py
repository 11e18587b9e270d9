"""The job of capturing a module.

Greenroom                        The worker
the factory, and the spaces      the op's attributes, and each weight's bytes
"""

from __future__ import annotations

import base64
import contextlib
import io
import logging
import os
import random
import traceback
import warnings
from typing import Any

import numpy as np
import onnxscript  # noqa: F401  # PyTorch's exporter needs it, and would say so only much later.
import torch

from ..channel import SetupError, fail, receive_json, send
from ..importing import imported, open_python_path
from ..tags import untagged
from .checks import changes_its_inputs, check_capture, check_onnx, settle
from .inputs import Inputs
from .onnx_form import to_onnx
from .program import Program, Weight
from .tracing import Encoder, describe, trace


def make_module(request: dict[str, Any], inputs: Inputs) -> torch.nn.Module:
    open_python_path(request)
    factory = imported(request["factory"].removeprefix("python:"), request)
    arguments = untagged(request["arguments"])
    for name, value in arguments.items():
        if isinstance(value, str) and value.startswith("python:"):
            arguments[name] = imported(value.removeprefix("python:"), request)
    for seed in (random.seed, np.random.seed, torch.manual_seed):
        seed(request["seed"])
    module = factory(inputs.space, **arguments)
    if not isinstance(module, torch.nn.Module):
        raise SetupError(f"it must return a torch.nn.Module, and gave {describe(module)}")
    return module.cpu().float()


def describe_weight(weight: Weight) -> dict[str, Any]:
    dtype = str(weight.stored.dtype).removeprefix("torch.")
    shape = list(weight.tensor.shape)
    return {"name": weight.name, "dtype": dtype, "shape": shape, "learned": weight.learned}


def capture(request: dict[str, Any], encoder: Encoder) -> tuple[dict[str, Any], list[Weight]]:
    # In eval mode, attention may otherwise take a fused path that has no gradient.
    torch.backends.mha.set_fastpath_enabled(False)
    momenta = settle(encoder)
    exported = trace(encoder)
    program = Program(exported, request["operations"], momenta, changes_its_inputs(encoder))
    check_capture(encoder, exported, program.weights)
    model = to_onnx(exported, program.weights)
    check_onnx(encoder, model, program.weights)
    attributes = {
        "source": request["factory"],
        "inputs": len(encoder.inputs.sample(1)),
        "features": encoder(encoder.inputs.sample(2)).shape[1],
        "row_bytes": program.row_bytes,
        "dropouts": list(encoder.dropouts),
        "weights": [describe_weight(weight) for weight in program.weights],
        "calls": program.calls,
        "result": program.result["value"],
        "onnx": base64.b64encode(model).decode(),
    }
    return attributes, program.weights


def main() -> None:
    request = receive_json()
    try:
        inputs = Inputs(request)
        encoder = Encoder(make_module(request, inputs), inputs)
        # The exporters talk of their own parts, and print whole graphs.
        warnings.simplefilter("ignore")
        logging.disable()
        with contextlib.redirect_stderr(io.StringIO()):
            attributes, weights = capture(request, encoder)
    except SetupError as error:
        fail("setup", str(error))
    except Exception:
        fail("setup", f"it could not be made:\n{traceback.format_exc()}")
    send(attributes)
    for weight in weights:
        send({}, weight.stored.numpy().tobytes())
    os._exit(0)  # Unloading PyTorch takes a second.
