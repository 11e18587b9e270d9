"""Numbers that no two live environments of a host share."""

from __future__ import annotations

import contextlib
import errno
import socket


class Indices:
    """Holds each as the name of a socket, which Linux frees however its process ends."""

    def __init__(self) -> None:
        self.held = contextlib.ExitStack()
        self.next = 0

    def take(self, count: int) -> int:
        """Returns the first of `count` in a row."""
        while True:
            with contextlib.ExitStack() as taken:
                first = self.next
                if all(self._claim(taken) for _ in range(count)):
                    self.held.enter_context(taken.pop_all())
                    return first

    def release(self) -> None:
        self.held.close()
        self.next = 0

    def _claim(self, taken: contextlib.ExitStack) -> bool:
        index, self.next = self.next, self.next + 1
        holder = taken.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_STREAM))
        try:
            holder.bind(f"\0greenroom-env-index-{index}")
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
            return False
        return True
