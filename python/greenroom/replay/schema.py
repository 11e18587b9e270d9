"""The messages of proto/greenroom/v1/replay.proto, made from protoc's description of it.

Unlike generated code, that suits any version of protobuf. A test fails until it is renewed, with

protoc -Iproto --include_imports -opython/greenroom/replay/schema.binpb greenroom/v1/replay.proto
"""

from functools import cache
from pathlib import Path
from typing import Any


@cache
def messages() -> dict[str, Any]:
    """Each one's class, by its short name. They clash with none that the user has generated."""
    from google.protobuf import descriptor_pb2, message_factory

    described = Path(__file__).with_name("schema.binpb").read_bytes()
    classes = message_factory.GetMessages(
        descriptor_pb2.FileDescriptorSet.FromString(described).file
    )
    return {name.removeprefix("greenroom.v1."): made for name, made in classes.items()}
