"""As much of protobuf's wire format as proto/greenroom/v1/replay.proto needs.

Generated code would tie users to one version of protobuf, and copy each array twice more.
"""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import numpy as np

_VARINT, _FIXED64, _SIZED, _FIXED32 = 0, 1, 2, 5

Fields = dict[int, list[Any]]  # By number: an int for a varint, and otherwise the bytes.


def _varint(number: int) -> bytes:
    groups = [number >> shift & 0x7F for shift in range(0, max(number.bit_length(), 1), 7)]
    return bytes([group | 0x80 for group in groups[:-1]] + groups[-1:])


def _read_varint(data: memoryview, at: int) -> tuple[int, int]:
    number = shift = 0
    while True:
        number |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return number, at


def encode(*fields: tuple[int, int | str | bytes]) -> bytes:
    pieces = []
    for number, value in fields:
        if isinstance(value, int):
            pieces += [_varint(number << 3 | _VARINT), _varint(value)]
        else:
            data = value.encode() if isinstance(value, str) else value
            pieces += [_varint(number << 3 | _SIZED), _varint(len(data)), data]
    return b"".join(pieces)


def decode(message: bytes | memoryview) -> Fields:
    data, at = memoryview(message), 0
    fields: Fields = defaultdict(list)
    while at < len(data):
        key, at = _read_varint(data, at)
        size = {_FIXED64: 8, _FIXED32: 4}.get(key & 7)
        if size is None:
            size, at = _read_varint(data, at)
        if key & 7 == _VARINT:
            fields[key >> 3].append(size)
        else:
            fields[key >> 3].append(data[at : at + size])
            at += size
    return fields


def array_of(pieces: list[Any], dtype: Any) -> Any:
    """A copy of a field of bytes or of fixed-size numbers, which is aligned and can be written."""
    return np.frombuffer(bytearray().join(pieces), dtype)


def encode_column(name: str, array: Any) -> bytes:
    shape = b"".join(map(_varint, array.shape))
    return encode((1, name), (2, array.dtype.name), (3, shape), (4, array.tobytes()))


def decode_column(message: memoryview) -> tuple[str, Any]:
    fields = decode(message)
    sizes, at, shape = memoryview(b"".join(fields[3])), 0, []
    while at < len(sizes):
        size, at = _read_varint(sizes, at)
        shape.append(size)
    name, dtype = (b"".join(fields[number]).decode() for number in (1, 2))
    return name, array_of(fields[4], dtype).reshape(shape)
