"""Runs a pod's container on Podman, with the image, user, variables and mounts that it asks for."""

import signal

from driver import PATIENCE

NETWORK, SUBNET = "pods", "10.90.0"


class Container:
    def __init__(self, podman, pod, address, flags):
        """`flags` are for `podman run`."""
        self.podman, self.name = podman, pod["metadata"]["name"]
        (self.spec,) = pod["spec"]["containers"]
        self.grace = pod["spec"]["terminationGracePeriodSeconds"]
        security = self.spec["securityContext"]
        self.flags = [
            *flags,
            *[f"--name={self.name}", f"--hostname={self.name}"],
            *[f"--network={NETWORK}", f"--ip={address}"],
            # Or after a restart, its neighbours would go on sending to the old one for a while.
            f"--mac-address=02:00:00:00:00:{int(address.rpartition('.')[2]):02x}",
            "--user={runAsUser}:{runAsGroup}".format(**pod["spec"]["securityContext"]),
            *[f"--read-only={security['readOnlyRootFilesystem']}", "--read-only-tmpfs=false"],
            *(f"--cap-drop={name}" for name in security["capabilities"]["drop"]),
            *([] if security["allowPrivilegeEscalation"] else ["--security-opt=no-new-privileges"]),
        ]

    def start(self, words):
        self.words = words
        options = ["--detach", "--replace", "--pull=never", f"--entrypoint={words[0]}"]
        self.podman.run("run", *options, *self.flags, self.spec["image"], *words[1:])

    def path(self, inside):
        pid = self.podman.inspect(self.name)["State"]["Pid"]
        return self.podman.desk.path(f"/proc/{pid}/root{inside}")

    def command(self, words):
        """Runs `words` in it, from outside the desk."""
        desk = self.podman.desk
        variables = [f"{name}={value}" for name, value in desk.environment.items()]
        return desk.command("env", *variables, "podman", "exec", "-i", self.name, *words)

    def execute(self, words):
        result = self.podman.run("exec", self.name, *words, status=None)
        return result.returncode, result.stderr if result.returncode else result.stdout

    def output(self):
        result = self.podman.run("logs", self.name)
        return result.stdout + result.stderr

    def stop(self, number=signal.SIGTERM):
        """Returns its exit status."""
        seconds = 0 if number == signal.SIGKILL else min(self.grace, PATIENCE)
        self.podman.run("stop", f"--time={seconds}", self.name)
        return self.podman.inspect(self.name)["State"]["ExitCode"]
