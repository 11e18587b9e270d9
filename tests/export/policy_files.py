"""Reads and writes policy files as docs/formats.md describes them."""

import json

import numpy as np
import xxhash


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
    value = 0
    for part in parts:
        value = xxhash.xxh3_64_intdigest(part, value)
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
