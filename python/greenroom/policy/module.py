"""Runs a user's PyTorch module, from the ONNX form that a policy holds."""

from __future__ import annotations

import base64
import functools
import os
import re
from importlib import resources
from typing import Any

import numpy as np

from ..errors import PolicyError


@functools.lru_cache(maxsize=8)
def _session(model: str) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Or it reports to its makers.
    try:
        import onnxruntime
    except ImportError as missing:
        raise PolicyError(
            f"its PyTorch module needs `pip install onnxruntime` ({missing})"
        ) from None
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    # A model may come from anyone, and could name files to read tensors from. None is in there.
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", os.devnull
    )
    try:
        return onnxruntime.InferenceSession(
            base64.b64decode(model), options, ["CPUExecutionProvider"]
        )
    except Exception as error:  # It has no base class of its own.
        raise PolicyError(f"ONNX Runtime: {error}") from None


def _check_calls(calls: list[dict[str, Any]]) -> None:
    """Only the learner runs them. But what Greenroom's programs refuse is refused here too."""
    pure = (resources.files(__package__) / "operations.txt").read_text().split()
    for call in calls:
        named = re.fullmatch(r"aten::(\w+)(\.\w+)?", call["op"])
        if not named or named[1].strip("_") not in pure:
            raise PolicyError(f"'{call['op']}' is not among a policy's operations")


class Module:
    def __init__(self, node: dict[str, Any], weights: dict[str, Any]) -> None:
        attributes = node["attributes"]
        _check_calls(attributes["calls"])
        own = [weights[f"{node['outputs'][0]}.{entry['name']}"] for entry in attributes["weights"]]
        self._weights = [weight for weight in own if weight.dtype == np.float32]
        self._model: str = attributes["onnx"]
        _session(self._model)

    def __call__(self, *inputs: Any) -> Any:
        feeds = {f"x{i}": value for i, value in enumerate([*inputs, *self._weights])}
        (features,) = _session(self._model).run(None, feeds)
        if not np.isfinite(features).all():
            raise ValueError("the policy's module gave NaN or infinity for this observation")
        return features
