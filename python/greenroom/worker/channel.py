"""Messages to and from the Greenroom process that started this one.

A message is a 4-byte length and a body. A body is empty, or is parts that each have a length too:
one of JSON, and then any number of bytes. A worker may always answer {"error", "kind"}, and end.
"""

from __future__ import annotations

import contextlib
import json
import os
import select
import socket
import sys
from typing import Any, NoReturn

# The descriptors that Greenroom gives us. A socket for each direction saves a wake-up: on one
# socket, a reader is also woken when the other side takes what it sent.
REQUESTS, REPLIES, MEMORY = 3, 4, 5
EMPTY = bytes(4)


class SetupError(Exception):
    """A mistake that a sentence explains better than a traceback."""


def keep_from_children() -> None:
    for descriptor in (REQUESTS, REPLIES, MEMORY):
        os.set_inheritable(descriptor, False)


def hang_up() -> None:
    """Tells Greenroom that all that is left is to close, for which it then waits."""
    with contextlib.suppress(OSError), socket.socket(fileno=os.dup(REPLIES)) as replies:
        replies.shutdown(socket.SHUT_RDWR)


def _framed(body: bytes) -> bytes:
    return len(body).to_bytes(4, "little") + body


def _read(size: int) -> bytes:
    """Exits if Greenroom has hung up."""
    pieces = []
    while size > 0:
        pieces.append(os.read(REQUESTS, size))
        if not pieces[-1]:
            sys.exit(0)
        size -= len(pieces[-1])
    return b"".join(pieces)


_requests = select.poll()
_requests.register(REQUESTS, select.POLLIN)


def wait_awake() -> None:
    """Until a request comes, or for some tens of microseconds. common/os/spinner.h says why."""
    for _ in range(100):
        if _requests.poll(0):
            return


def receive() -> list[Any] | None:
    """Returns the next message's parts, or None if it is empty."""
    header = os.read(REQUESTS, 4)
    if header == EMPTY:
        return None
    body = _read(int.from_bytes(header + _read(4 - len(header)), "little"))
    parts, start = [], 0
    while start < len(body):
        end = start + 4 + int.from_bytes(body[start : start + 4], "little")
        parts.append(body[start + 4 : end])
        start = end
    return [json.loads(parts[0]), *parts[1:]]


def receive_json() -> Any:
    message = receive()
    assert message is not None
    return message[0]


def send(head: Any = None, *blobs: bytes) -> None:
    message = EMPTY
    if head is not None:
        message = _framed(b"".join(map(_framed, (json.dumps(head).encode(), *blobs))))
    try:
        while message:
            message = message[os.write(REPLIES, message) :]
    except OSError:
        sys.exit(0)


def fail(kind: str, message: str) -> NoReturn:
    """`kind` is "interpreter" if another might do, "setup" for a user's mistake, or "step"."""
    send({"kind": kind, "error": message.rstrip().encode(errors="replace").decode()})
    sys.exit(1)
