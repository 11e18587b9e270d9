"""The job of finding ONNX Runtime's C library. It answers {}, and the path if there is one."""

from __future__ import annotations

import importlib.util
from pathlib import Path

from .channel import send


def main() -> None:
    package = importlib.util.find_spec("onnxruntime")
    folders = (package and package.submodule_search_locations) or []
    found = [path for folder in folders for path in Path(folder).glob("capi/libonnxruntime.so*")]
    send({}, *map(bytes, found[:1]))
