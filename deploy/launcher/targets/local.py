"""`greenroom train`, detached from the terminal."""

import fcntl
import json
import os
import signal
import subprocess
import time
from contextlib import suppress

from ..cluster import Cluster, write_json
from ..errors import ClusterError, UsageError
from ..notices import Notices
from ..programs import greenroom, last_lines, show
from .target import LogRequest, NearTarget, Unit

SECONDS_TO_FINISH_LOG = 10


class Local(NearTarget):
    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self.log = cluster.folder / "train.log"
        # The supervisor holds it locked, so its id is never taken for a later process's.
        self.lock = cluster.folder / "train.lock"
        self.started: subprocess.Popen[bytes] | None = None

    def up(self, resume: bool) -> None:
        config = self.cluster.learner_config()
        if resume:
            words = ["--resume", str(self.run_dir)]
            for key, value in config.items():
                words.append(f"{key}={json.dumps(value, ensure_ascii=False)}")
        else:
            write_json(self.cluster.folder / "config.json", config | {"run_dir": str(self.run_dir)})
            words = [str(self.cluster.folder / "config.json")]
        self.log.write_text("")
        source, sink = os.pipe()
        with open(source) as printed:
            writer = subprocess.Popen(
                [greenroom(), "write-log", self.log],
                stdin=printed,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        notices = Notices()
        with open(sink, "w") as log, self.lock.open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self.started = notices.detach([greenroom(), "train", *words], log, lock)
        self.cluster.facts["pid"] = self.started.pid
        self.cluster.save()
        try:
            # Until it has taken the folder, that tells of an earlier run or of none.
            if not notices.wait_for("run"):
                self.started.wait()
            self.wait_until_joined()
        except ClusterError:
            if not self.started.wait():
                raise
        finally:
            error = notices.hang_up()
        if error or self.started.poll():
            status = self.started.wait()
            with suppress(subprocess.TimeoutExpired):  # A simulator's daemon may hold the pipe.
                writer.wait(SECONDS_TO_FINISH_LOG)
            if error:
                with self.log.open("a") as log:
                    log.write(f"error: {error}\n")
            reason = error or last_lines(self.output()) or f"exit status {status}"
            raise (UsageError if status == 2 else ClusterError)(reason)

    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def is_running(self) -> bool:
        with self.lock.open("a+") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def scale(self, actors: int) -> None:
        show([greenroom(), "scale", self.run_dir, str(actors)])

    def units(self) -> list[Unit]:
        running = self.is_running()
        failed = bool(self.started and self.started.poll())
        return [Unit("supervisor", "running" if running else "ended", "", running, failed)]

    def explain(self, unit: Unit) -> str:
        return last_lines(self.output())

    def logs(self, request: LogRequest) -> None:
        if request.role:
            super().logs(request)
        else:
            show([*request.tail(), self.log, *sorted(self.run_dir.glob("logs/*.log"))])

    def down(self) -> None:
        if self.is_running():
            with suppress(ProcessLookupError):
                os.kill(self.cluster.facts["pid"], signal.SIGTERM)
        while self.is_running():
            time.sleep(0.05)
