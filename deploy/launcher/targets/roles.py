"""The roles' command lines, and the scripts that run them on ssh hosts and Slurm nodes."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass


def credential_files(role: str) -> list[str]:
    return ["ca.pem", "token", "learner.pem" if role == "learner" else "member.pem"]


def watched(words: Sequence[str], folder: str, frozen_seconds: int) -> list[str]:
    """A role's command, under the copy of scripts/watchdog.sh that is in `folder`."""
    watchdog = ["bash", f"{folder}/watchdog.sh", str(frozen_seconds)]
    return [*(watchdog if frozen_seconds else []), *words]


def join_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


@dataclass(frozen=True)
class Commands:
    """For one machine, in that machine's paths."""

    program: str
    config: str
    run_dir: str
    # Its address, or its run folder.
    learner_at: str
    # None for an insecure run.
    credentials: str | None
    python: str = ""
    advertise: str = ""
    stay: bool = False

    def _server(self, port: int | None, metrics_port: int) -> list[str]:
        everywhere = "::" if ":" in self.advertise else "0.0.0.0"
        return [
            *([] if port is None else ["--listen", join_address(everywhere, port)]),
            *["--metrics", join_address(everywhere, metrics_port)],
            *(["--advertise", self.advertise] if self.advertise else []),
            *(["--credentials", self.credentials] if self.credentials else ["--insecure"]),
            *(["--stay"] if self.stay else []),
        ]

    def _member(self, command: str) -> list[str]:
        return [self.program, command, "--learner", self.learner_at, "--patience", "0"]

    def learner(self, port: int = 0, metrics_port: int = 0) -> list[str]:
        words = [self.program, "learner", self.config, f"run_dir={self.run_dir}"]
        return words + self._server(port, metrics_port)

    def follower(self, port: int | None = None, metrics_port: int = 0) -> list[str]:
        words = [self.program, "learner", "--follow", self.learner_at, "--patience", "0"]
        return words + self._server(port, metrics_port)

    def replay(self, folder: str, port: int = 0, metrics_port: int = 0) -> list[str]:
        return [*self._member("replay"), "--dir", folder, *self._server(port, metrics_port)]

    def actor(self, evaluate: bool, port: int | None = None, metrics_port: int = 0) -> list[str]:
        """Its gRPC server only answers health checks, so with no `port` it stays on loopback."""
        return [
            *self._member("actor"),
            *(["--evaluate"] if evaluate else []),
            *(["--python", self.python] if self.python else []),
            *self._server(port, metrics_port),
        ]

    def check_environment(self, target: str) -> list[str]:
        """Told the target, it does not ask that the whole run fit this machine."""
        python = [f"python={self.python}"] if self.python else []
        return [self.program, "check", self.config, f"deploy.target={target}", *python]


def role_script(words: Sequence[str], workdir: str, prologue: str) -> str:
    return f'set -e\ncd {shlex.quote(workdir)}\n{prologue}\nexec {shlex.join(words)} "$@"\n'


def settings_script(**values: str | int | Sequence[str]) -> str:
    """Bash variables. A list becomes an array."""
    return "".join(
        f"{name}={shlex.quote(str(value))}\n"
        if isinstance(value, str | int)
        else f"{name}=({shlex.join(value)})\n"
        for name, value in values.items()
    )
