"""Runs Greenroom's commands as a user would, from a scratch folder."""

import json
import os
import subprocess
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("GREENROOM_BINARY", ROOT / "build/bin/greenroom"))
# A folder with the libcuda.so.1 of tests/gpu/fake/driver.c.
FAKE_DRIVER = BINARY.parents[1] / "fake-driver"
PATIENCE = 120


def wait_for(condition):
    """Returns the condition's first true value."""
    began = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - began
        assert waited < PATIENCE, "the condition never held"
        time.sleep(min(0.02 + waited / 20, 0.3))  # Asking takes a core from what is waited for.
    return value


def obstruct(path):
    """Puts a folder where a run now and then writes a file, so that even root cannot."""

    def place():
        with suppress(FileExistsError):
            path.mkdir()
        return path.is_dir()

    wait_for(place)


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def children_of(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def scrape(url):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(url, timeout=PATIENCE) as response:
        lines = response.read().decode().splitlines()
    pairs = (line.rpartition(" ") for line in lines if not line.startswith("#"))
    return {name: float(value) for name, _, value in pairs}


class Greenroom:
    """Its runs are in `run_dir`, and its config `config.yaml` names nothing that ends them."""

    def __init__(self, folder):
        self.folder = folder
        self.run_dir = folder / "run"
        self.started = []
        # A proxy that does not exist shows any traffic that would go through one.
        self.environment = os.environ | {
            "PYTHONPATH": str(ROOT / "tests/simulators"),
            "GREENROOM_BINARY": str(BINARY),
            "http_proxy": "http://127.0.0.1:1",
            "no_proxy": "",
            "XDG_STATE_HOME": str(folder / "state"),
        }
        self.write_config("env: cartpole\nalgorithm: ppo\nactors: 2\nenvs_per_actor: 2\n")

    def write_config(self, text):
        (self.folder / "config.yaml").write_text(f"run_dir: run\nreport_seconds: 0.2\n{text}")

    def start(self, *arguments, program=BINARY, **options):
        log = self.folder / f"output-{len(self.started)}"
        with log.open("w") as output:
            process = subprocess.Popen(
                [program, *map(str, arguments)],
                cwd=self.folder,
                env=self.environment,
                **{"stdout": output, "stderr": output} | options,
            )
        process.output = log.read_text
        self.started.append(process)
        return process

    def run(self, *arguments, status=0):
        process = self.start(*arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        out, err = process.communicate(timeout=PATIENCE)
        assert status is None or process.returncode == status, out + err
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

    def train(self, *arguments):
        self.run("train", "config.yaml", *arguments)
        return self.summary()

    def start_training(self, *arguments, actors=2):
        """Returns once every role has joined and the run has taken steps."""
        process = self.start("train", "config.yaml", *arguments)
        self.wait_for_progress(actors)
        return process

    def wait_for_progress(self, actors=2):
        wait_for(lambda: len(self.pids("actor")) == actors and self.pids("replay"))
        before = self.status().get("updates", 0)
        # More updates than the chunks that were already on their way could give.
        for _ in range(6):
            before = wait_for(lambda old=before: (new := self.updates()) > old and new)

    def updates(self):
        return self.status().get("updates", 0)

    def status(self):
        return json.loads(self.run("status", "run", "--json", status=None).stdout or "{}")

    def pids(self, role=None):
        processes = self.status().get("processes", [])
        return [process["pid"] for process in processes if role in (None, process["role"])]

    def summary(self, run="run"):
        return json.loads((self.folder / run / "summary.json").read_text())

    def metrics(self):
        lines = (self.run_dir / "metrics.jsonl").read_text().splitlines()
        return [json.loads(line) for line in lines]

    def last_metrics(self):
        """The last whole line, of a file that may still be growing."""
        path = self.run_dir / "metrics.jsonl"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return json.loads(lines[-1]) if lines else {}

    def evaluate(self, *arguments):
        return json.loads(self.run("eval", *arguments, "--json").stdout)

    def weights(self, run="run"):
        """The policy's bytes after its header, which holds the incarnation."""
        data = (self.folder / run / "policy.safetensors").read_bytes()
        return data[8 + int.from_bytes(data[:8], "little") :]

    def kill_all(self):
        for process in self.started:
            process.terminate()
        for process in self.started:
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
