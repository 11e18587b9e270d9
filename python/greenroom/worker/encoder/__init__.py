"""Captures a user's PyTorch module as data. docs/your-network.md says what users see of it."""

import os

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Or ONNX Runtime reports to its makers.
