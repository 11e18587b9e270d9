"""Reads and writes policy files and checkpoints as docs/formats.md describes them."""

import json

import numpy as np
import xxhash

DTYPES = {"F32": "float32", "F64": "float64", "I64": "int64", "U8": "uint8"}


def read(path):
    """Returns the metadata, with any `policy` parsed, and the tensors."""
    data = path.read_bytes()
    end = 8 + int.from_bytes(data[:8], "little")
    header, body = json.loads(data[8:end]), data[end:]
    metadata = header.pop("__metadata__")
    tensors = {
        name: np.frombuffer(body[slice(*entry["data_offsets"])], DTYPES[entry["dtype"]])
        .reshape(entry["shape"])
        .copy()
        for name, entry in header.items()
    }
    return {
        key: json.loads(text) if key == "policy" else text for key, text in metadata.items()
    }, tensors


def checksum(parts):
    value = 0
    for part in parts:
        value = xxhash.xxh3_64_intdigest(part, value)
    return f"{value:016x}"


def write(path, metadata, tensors):
    metadata = {
        key: json.dumps(text) if key == "policy" else text for key, text in metadata.items()
    }
    del metadata["checksum"]
    parts = [text.encode() for pair in sorted(metadata.items()) for text in pair]
    header, data, codes = {}, b"", {dtype: code for code, dtype in DTYPES.items()}
    for name, tensor in sorted(tensors.items()):
        shape, raw = list(tensor.shape), tensor.tobytes()
        header[name] = {"dtype": codes[tensor.dtype.name], "shape": shape}
        header[name]["data_offsets"] = [len(data), len(data) + len(raw)]
        data += raw
        parts += [name.encode(), f"{tensor.dtype.name}{shape}".encode(), raw]
    text = json.dumps(header | {"__metadata__": metadata | {"checksum": checksum(parts)}}).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)
