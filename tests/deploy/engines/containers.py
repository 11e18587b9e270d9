"""Runs a container's command as a local process, with that container's user, variables and mounts.

It has a machine of its own, and a read-only root that holds this system's programs and the image's.
"""

import os
import signal
from pathlib import Path

from driver import PATIENCE, wait_for

SYSTEM = ("bin", "lib", "lib64", "usr", "dev", "proc")


class Container:
    def __init__(self, network, name, image, user, mounts):
        """`user` is UID:GID. `mounts` has (source, path inside, whether it is writable)."""
        self.machine, self.user = network.add(name), user
        self.root = network.folder / f"root-{len(network.machines)}"
        self.root.mkdir()
        self.machine.cover(self.root)
        self.variables, self.process = {}, None
        for part in (Path("/", part) for part in SYSTEM):
            if part.is_symlink():
                self.path(part).symlink_to(part.readlink())
            elif part.exists():
                self.path(part).mkdir()
                self.machine.run("mount", "--rbind", part, f"{self.root}{part}")
        given = [(image, "/opt/greenroom", False), (network.hosts, "/etc/hosts", False)]
        for source, target, writable in [*given, *mounts]:
            self.path(target).parent.mkdir(parents=True, exist_ok=True)
            if not self.path(target).exists():
                self.path(target).mkdir() if Path(source).is_dir() else self.path(target).touch()
            mode = "rw" if writable else "ro"
            self.machine.run("mount", "--bind", "-o", mode, source, f"{self.root}{target}")
        self.machine.run("mount", "-o", "remount,ro", self.root)

    def path(self, inside):
        return self.machine.path(f"{self.root}{inside}")

    def command(self, words):
        variables = {"PATH": "/opt/greenroom/bin:/usr/bin"} | self.variables
        entry = ["chroot", f"--userspec={self.user}", self.root, "/usr/bin/env", "-i"]
        return [*entry, *(f"{name}={value}" for name, value in variables.items()), *words]

    def start(self, words):
        self.words = words
        self.process = self.machine.start(*self.command(words))

    def execute(self, words):
        result = self.machine.run(*self.command(words), status=None, text=False)
        return result.returncode, result.stderr if result.returncode else result.stdout

    def is_running(self):
        return self.process.poll() is None

    def stop(self, number=signal.SIGTERM):
        """Returns its exit status."""
        children = Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children")
        os.kill(int(wait_for(children.read_text)), number)
        return self.process.wait(PATIENCE)
