"""A program on PATH that hands its arguments to a function of the test."""

import json
import os
import shutil
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
import traceback
from pathlib import Path

CLIENT = """\
#!{python} -IS
import json, socket, sys
with socket.socket(socket.AF_UNIX) as link:
    link.connect({address!r})
    socket.send_fds(link, [b"."], [0, 1, 2])
    link.sendall(json.dumps(sys.argv[1:]).encode() + b"\\n")
    reply = link.makefile("rb").read()
if reply[0] == 255:
    import os
    os.execv(reply[1:], sys.argv)
(sys.stderr if reply[0] else sys.stdout).buffer.write(reply[1:])
sys.exit(reply[0])
"""


class StandIn:
    """`answer(words)` returns an exit status and bytes, or the path of a program to run instead.

    Or it returns a list, a command that the test runs on the caller's input and output.
    """

    def __init__(self, names, answer):
        self.calls = calls = []
        self.folder = Path(tempfile.mkdtemp(prefix="greenroom-"))
        in_turn = threading.Lock()

        class Handler(socketserver.StreamRequestHandler):
            def handle(self):
                streams = socket.recv_fds(self.request, 1, 3)[1]
                calls.append(words := json.loads(self.rfile.readline()))
                try:
                    with in_turn:
                        reply = answer(words)
                    if isinstance(reply, list):
                        given = dict(zip(("stdin", "stdout", "stderr"), streams, strict=True))
                        reply = subprocess.run(reply, **given).returncode, b""
                except Exception:
                    reply = 99, traceback.format_exc().encode()
                for stream in streams:
                    os.close(stream)
                status, data = (255, reply.encode()) if isinstance(reply, str) else reply
                self.wfile.write(bytes([status]) + data)

        address = str(self.folder / "socket")
        self.server = socketserver.ThreadingUnixStreamServer(address, Handler)
        for name in names:
            (self.folder / name).write_text(CLIENT.format(python=sys.executable, address=address))
            (self.folder / name).chmod(0o755)

    def first_on(self, path):
        return f"{self.folder}:{path}"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()
        shutil.rmtree(self.folder)
