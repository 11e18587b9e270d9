"""Stand-ins for separate machines: each has its own network, mounts, host name and processes."""

import os
import subprocess
import sys
from pathlib import Path

from driver import BINARY, PATIENCE
from needs import TOOLS, need_program, need_root

SUBNET = "10.77.0"


class Machine:
    """All that runs on it ends with `close`, or with the process that made it."""

    def __init__(self, name, address, folder):
        self.name, self.address, self.folder = name, address, folder
        self.started = []
        tools = [Path(sys.executable).parent, *sorted(TOOLS.glob("*/bin"))]
        folders = [*map(str, tools), os.environ["PATH"], "/usr/sbin", "/sbin"]
        self.environment = {
            "PATH": os.pathsep.join(folders),
            "HOME": str(folder),
            "GREENROOM_BINARY": str(BINARY),
        }
        spaces = ["--net", "--mount", "--uts", "--pid", "--fork", "--mount-proc", "--kill-child"]
        self.holder = subprocess.Popen(
            [need_program("unshare"), *spaces, "bash", "-c", "echo; read -r"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self.holder.stdout.readline(), "could not make the namespaces"
        pid = self.holder.pid
        self.pid = int(Path(f"/proc/{pid}/task/{pid}/children").read_text())
        self.run("hostname", name)
        self.run("ip", "link", "set", "lo", "up")

    def command(self, *words, cwd=None):
        spaces = ["--net", "--mount", "--uts", "--pid", f"--target={self.pid}"]
        return ["nsenter", *spaces, f"--wdns={cwd or self.folder}", *map(str, words)]

    def run(self, *words, status=0, cwd=None, env=None, **options):
        result = subprocess.run(
            self.command(*words, cwd=cwd),
            env=self.environment | (env or {}),
            capture_output=True,
            timeout=3 * PATIENCE,
            **{"text": True} | options,
        )
        assert status in (None, result.returncode), result.stdout + result.stderr
        return result

    def start(self, *words, cwd=None, env=None):
        log = self.folder / f"{self.name}-{len(self.started)}-{Path(words[0]).name}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                self.command(*words, cwd=cwd),
                env=self.environment | (env or {}),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        process.output = log.read_text
        self.started.append(process)
        return process

    def path(self, path):
        """Where the test finds a file of this machine."""
        return Path(f"/proc/{self.pid}/root{path}")

    def bind(self, source, target):
        self.run("mount", "--bind", source, target)

    def cover(self, folder):
        self.run("mount", "-t", "tmpfs", "-o", "mode=755", "none", folder)

    def processes(self):
        """Each one's words, by its id on this machine."""
        found = {}
        for entry in self.path("/proc").glob("[0-9]*"):
            try:
                words = (entry / "cmdline").read_text(errors="replace").split("\0")[:-1]
            except OSError:
                continue
            if words:
                found[int(entry.name)] = words
        return found

    def pids(self, role):
        program = f"greenroom-{role}"
        return [pid for pid, words in self.processes().items() if Path(words[0]).name == program]

    def close(self):
        self.holder.communicate()
        for process in self.started:
            process.wait(PATIENCE)


class Network:
    """Machines on one switch, which leads nowhere else. The user sits at `desk`."""

    def __init__(self, folder):
        need_root()
        need_program("ip")
        self.folder = folder
        self.hosts = folder / "hosts"
        self.hosts.write_text("127.0.0.1 localhost\n")
        self.machines = []
        self.desk = self.make("desk")
        # A bridge, Podman's too, takes the lowest MAC address among its ports as they come and go.
        # Unless it announces each change, it is out of its neighbours' reach for about a minute.
        self.desk.run("tee", "/proc/sys/net/ipv4/conf/all/arp_notify", input="1")
        self.desk.run("ip", "link", "add", "eth0", "type", "bridge")
        self.connect(self.desk)

    def make(self, name):
        machine = Machine(name, f"{SUBNET}.{len(self.machines) + 1}", self.folder)
        self.machines.append(machine)
        machine.bind(self.hosts, "/etc/hosts")
        self.name(machine, name)
        return machine

    def name(self, machine, name):
        with self.hosts.open("a") as file:
            file.write(f"{machine.address} {name}\n")

    def connect(self, machine):
        machine.run("ip", "address", "add", f"{machine.address}/24", "dev", "eth0")
        machine.run("ip", "link", "set", "eth0", "up")

    def add(self, name):
        machine = self.make(name)
        port = f"port{len(self.machines)}"
        cable = f"link add {port} up master eth0 type veth peer name eth0 netns {machine.pid}"
        switch = ["nsenter", "--net", f"--target={self.desk.pid}", need_program("ip")]
        subprocess.run([*switch, *cable.split()], check=True)
        self.connect(machine)
        return machine

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for machine in reversed(self.machines):
            machine.close()
