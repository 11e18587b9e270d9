"""A gRPC channel to one replay server, with TLS and the token if there are credentials.

Its messages are made from protoc's description of the schema, which suits any version of protobuf,
as generated code would not. After a change to the schema, a test fails until you run

protoc -Iproto --include_imports -opython/greenroom/replay/schema.binpb greenroom/v1/replay.proto
"""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from ..errors import ReplayError
from ..program import PathLike

_OPTIONS = [
    ("grpc.max_receive_message_length", -1),
    ("grpc.enable_http_proxy", 0),
    ("grpc.max_reconnect_backoff_ms", 2000),
    ("grpc.use_local_subchannel_pool", 1),
]
_SERVER_NAME = "greenroom"  # Certificates name roles, and not hosts.


class Channel:
    def __init__(self, address: str, credentials: PathLike | None) -> None:
        # gRPC's own resolver misses names that only the system's name service knows.
        os.environ.setdefault("GRPC_DNS_RESOLVER", "native")
        try:
            import grpc
            from google.protobuf import descriptor_pb2, message_factory
        except ImportError as missing:
            advice = "pip install grpcio protobuf"
            raise ImportError(f"the replay client needs grpcio and protobuf: {advice}") from missing
        schema = Path(__file__).with_name("schema.binpb").read_bytes()
        made = message_factory.GetMessages(descriptor_pb2.FileDescriptorSet.FromString(schema).file)
        self.messages = {name.removeprefix("greenroom.v1."): kind for name, kind in made.items()}
        self._grpc: Any = grpc
        self._address, self._credentials = address, credentials
        if not credentials or address.startswith("unix:"):
            self._channel = grpc.insecure_channel(address, _OPTIONS)
            return
        try:
            authority = Path(credentials, "ca.pem").read_bytes()
            token = Path(credentials, "token").read_text("ascii").strip()
        except (OSError, UnicodeError) as error:
            raise ReplayError(f"credentials: {error}") from None
        both = grpc.composite_channel_credentials(
            grpc.ssl_channel_credentials(authority), grpc.access_token_call_credentials(token)
        )
        options = [*_OPTIONS, ("grpc.ssl_target_name_override", _SERVER_NAME)]
        self._channel = grpc.secure_channel(address, both, options)

    def call(self, method: str, request: Any, timeout: float | None) -> bytes:
        """A stream of one request and one response looks on the wire like a unary call."""
        try:
            stub = self._channel.unary_unary(f"/greenroom.v1.Replay/{method}")
            response: bytes = stub(request.SerializeToString(), timeout=timeout)
        except self._grpc.RpcError as error:
            raise self._explain(error.code().name, error.details(), timeout) from None
        return response

    def close(self) -> None:
        self._channel.close()

    def _explain(self, code: str, details: str, timeout: float | None) -> Exception:
        if code == "DEADLINE_EXCEEDED":
            return TimeoutError(
                f"{self._address} did not answer in {timeout} s; "
                "the table may be waiting for its min_size or its limiter"
            )
        if code == "UNAUTHENTICATED":
            return ReplayError(f"{self._address} refused the token in {self._credentials}")
        if code == "UNAVAILABLE":
            hint = "" if self._credentials else " (if it has TLS, pass credentials)"
            return ReplayError(f"cannot reach {self._address}{hint}: {details}")
        return ReplayError(details)
