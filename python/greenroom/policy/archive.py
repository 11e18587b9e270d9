"""Reads Greenroom's safetensors files, which docs/formats.md describes."""

from __future__ import annotations

import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import PolicyError

Array = NDArray[Any]

_DTYPES = {"F32": "float32", "F64": "float64", "I64": "int64", "U8": "uint8"}
_NEWEST_VERSION = 1


def read_archive(data: bytes, kind: str) -> tuple[dict[str, str], dict[str, Array]]:
    """Returns the metadata and the tensors, once their checksum is verified."""
    start = 8 + int.from_bytes(data[:8], "little")
    if start > len(data):
        raise PolicyError("not a safetensors file, or cut short")
    header = json.loads(data[8:start])
    metadata: dict[str, str] = header.pop("__metadata__", {})
    if metadata.get("format") != kind:
        raise PolicyError(f"not in the format {kind}")
    if int(metadata["format_version"]) > _NEWEST_VERSION:
        raise PolicyError(f"{kind} version {metadata['format_version']} needs a newer greenroom")
    body, tensors = memoryview(data)[start:], {}
    for name, entry in header.items():
        begin, end = entry["data_offsets"]
        if not 0 <= begin <= end <= len(body):
            raise PolicyError(f"the data of '{name}' lies past the end")
        flat = np.frombuffer(body[begin:end], _DTYPES[entry["dtype"]])
        tensors[name] = flat.reshape(entry["shape"])
    _verify(metadata, tensors)
    return metadata, tensors


def _verify(metadata: dict[str, str], tensors: dict[str, Array]) -> None:
    # The programs run without it, on a host that has only torch and numpy.
    from xxhash import xxh3_64_intdigest

    parts = [
        text.encode()
        for key in sorted(metadata.keys() - {"checksum"})
        for text in (key, metadata[key])
    ]
    for name, tensor in sorted(tensors.items()):
        parts += [name.encode(), f"{tensor.dtype}{list(tensor.shape)}".encode(), tensor.tobytes()]
    checksum = 0
    for part in parts:
        checksum = xxh3_64_intdigest(part, checksum)
    if f"{checksum:016x}" != metadata.get("checksum"):
        raise PolicyError("the checksum does not match the contents")
