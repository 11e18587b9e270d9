"""Reads Greenroom's safetensors files, which docs/formats.md describes."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ..errors import PolicyError

Array = NDArray[Any]

_NEWEST_VERSIONS = {"greenroom.policy": 2, "greenroom.checkpoint": 1}


def read_archive(file: Path, kind: str) -> tuple[dict[str, str], dict[str, Array]]:
    """Returns the metadata and the tensors, once their checksum is verified."""
    # The programs run without this and xxhash, on a host that has only torch and numpy.
    from safetensors import SafetensorError, safe_open

    file.open("rb").close()  # The library calls every file that it cannot open absent.
    try:
        with safe_open(file, "np") as archive:
            metadata: dict[str, str] = archive.metadata() or {}
            tensors = {name: archive.get_tensor(name) for name in sorted(archive.keys())}
    except SafetensorError as error:
        causes = (
            "not a safetensors file, cut short, or its header is damaged or points past the end"
        )
        raise PolicyError(f"{causes} ({error})") from None
    if metadata.get("format") != kind:
        raise PolicyError(f"not in the format {kind}")
    if int(metadata["format_version"]) > _NEWEST_VERSIONS[kind]:
        raise PolicyError(f"{kind} version {metadata['format_version']} needs a newer greenroom")
    _verify(metadata, tensors)
    return metadata, tensors


def _verify(metadata: dict[str, str], tensors: dict[str, Array]) -> None:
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
