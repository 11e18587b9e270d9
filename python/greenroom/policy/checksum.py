"""XXH3-64, from the package xxhash or, in a checkout's environment, from the C library."""

from __future__ import annotations

import ctypes
import functools
from contextlib import suppress
from typing import Callable

from ..errors import GreenroomError

_FIRST_STABLE_VERSION = 800  # 0.8.0. The XXH3 of earlier ones gives other hashes.


@functools.cache
def find_xxh3() -> Callable[[bytes, int], int]:
    """Returns a function of the data and a seed. The programs run without it, so it loads late."""
    with suppress(ImportError):
        from xxhash import xxh3_64_intdigest

        return lambda data, seed: int(xxh3_64_intdigest(data, seed))
    with suppress(OSError):
        library = ctypes.CDLL("libxxhash.so.0")
        if library.XXH_versionNumber() >= _FIRST_STABLE_VERSION:
            xxh3 = library.XXH3_64bits_withSeed
            xxh3.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64]
            xxh3.restype = ctypes.c_uint64
            return lambda data, seed: int(xxh3(data, len(data), seed))
    raise GreenroomError("a policy's checksum cannot be verified; run: pip install xxhash")
