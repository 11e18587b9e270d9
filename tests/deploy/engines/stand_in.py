"""A program on PATH that hands its arguments to a function of the test."""

import json
import shutil
import socketserver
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
    link.sendall(json.dumps(sys.argv[1:]).encode() + b"\\n")
    reply = link.makefile("rb").read()
if reply[0] == 255:
    import os
    os.execv(reply[1:], sys.argv)
(sys.stderr if reply[0] else sys.stdout).buffer.write(reply[1:])
sys.exit(reply[0])
"""


class StandIn:
    """`answer(words)` returns an exit status and bytes, or the path of a program to run instead."""

    def __init__(self, names, answer):
        self.calls = calls = []
        self.folder = Path(tempfile.mkdtemp(prefix="greenroom-"))

        class Handler(socketserver.StreamRequestHandler):
            def handle(self):
                calls.append(words := json.loads(self.rfile.readline()))
                try:
                    reply = answer(words)
                except Exception:
                    reply = 99, traceback.format_exc().encode()
                status, data = (255, reply.encode()) if isinstance(reply, str) else reply
                self.wfile.write(bytes([status]) + data)

        address = str(self.folder / "socket")
        self.server = socketserver.UnixStreamServer(address, Handler)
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
