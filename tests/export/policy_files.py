"""Reads and writes policy files as docs/formats.md describes them."""

import ctypes
import ctypes.util
import json
import sys
from pathlib import Path

import numpy as np


def read(path):
    """Returns the metadata, with `policy` parsed, and the weights."""
    data = path.read_bytes()
    end = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:end])
    metadata = header.pop("__metadata__")
    weights = {
        name: np.frombuffer(data[end:][slice(*entry["data_offsets"])], "f").reshape(entry["shape"])
        for name, entry in header.items()
    }
    return metadata | {"policy": json.loads(metadata["policy"])}, weights


def checksum(parts):
    beside = Path(sys.prefix, "lib/libxxhash.so")
    library = ctypes.CDLL(beside if beside.exists() else ctypes.util.find_library("xxhash"))
    xxh3 = library.XXH3_64bits_withSeed
    xxh3.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64]
    xxh3.restype = ctypes.c_uint64
    value = 0
    for part in parts:
        value = xxh3(part, len(part), value)
    return f"{value:016x}"


def write(path, metadata, weights):
    metadata = metadata | {"policy": json.dumps(metadata["policy"])}
    del metadata["checksum"]
    parts = [text.encode() for pair in sorted(metadata.items()) for text in pair]
    header, data = {}, b""
    for name, weight in sorted(weights.items()):
        shape, raw = list(weight.shape), weight.astype("f").tobytes()
        header[name] = {"dtype": "F32", "shape": shape}
        header[name]["data_offsets"] = [len(data), len(data) + len(raw)]
        data += raw
        parts += [name.encode(), f"float32{shape}".encode(), raw]
    text = json.dumps(header | {"__metadata__": metadata | {"checksum": checksum(parts)}}).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)
