"""Hears what a greenroom program has to say. cli/program/notices.h has the format."""

import os
import socket
import subprocess
from typing import IO

from .programs import Words

MOST_BYTES = 1 << 18


class Notices:
    def __init__(self) -> None:
        self.heard: dict[str, str] = {}
        self.ours, self.theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)

    def detach(self, words: Words, output: IO[str], holding: IO[str]) -> subprocess.Popen[bytes]:
        """Starts the program, which outlives this one and keeps the file `holding` open."""
        with self.theirs:
            return subprocess.Popen(
                words,
                env=os.environ | {"GREENROOM_NOTICES": str(self.theirs.fileno())},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[self.theirs.fileno(), holding.fileno()],
                start_new_session=True,
            )

    def wait_for(self, kind: str) -> str | None:
        """Its text, or None if there will be none."""
        while kind not in self.heard and (packet := self.ours.recv(MOST_BYTES)):
            name, _, text = packet.decode(errors="replace").partition(" ")
            self.heard[name] = text
        return self.heard.get(kind)

    def hang_up(self) -> str | None:
        """Returns the error that has come, if any. The program prints a later one itself."""
        with self.ours:
            self.ours.shutdown(socket.SHUT_RD)
            return self.wait_for("error")
