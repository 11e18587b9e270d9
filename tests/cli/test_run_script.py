"""How ./run gets its environment, with stand-ins for conda and for micromamba's release."""

import functools
import hashlib
import http.server
import shutil
import subprocess
import threading
from pathlib import Path

import pytest
from driver import ROOT

TOOLS = "bash chmod curl cut dirname flock mkdir mv printenv rm sha256sum touch uname wget"
FAKE_CONDA = """#!/usr/bin/env bash
echo "${0##*/} $*" >>"$GREENROOM_CACHE/calls"
while [[ $1 != --prefix ]]; do shift; done
mkdir -p "$2/bin"
[[ ! -e $GREENROOM_CACHE/fail ]]
"""
FAKE_PIP = """#!/usr/bin/env bash
while [[ $1 != --target ]]; do shift; done
mkdir -p "$2/torch"
printf "# $3\\ncuda = '13.0'\\n" >"$2/torch/version.py"
"""


class Machine:
    """A PATH with no conda on it, an empty cache, and a release to download."""

    def __init__(self, folder, port):
        self.bin, self.cache = folder / "bin", folder / "cache"
        self.bin.mkdir()
        for tool in filter(None, map(shutil.which, TOOLS.split())):
            (self.bin / tool.rpartition("/")[2]).symlink_to(tool)
        (folder / "micromamba-linux-64").write_text(FAKE_CONDA)
        self.variables = {
            "PATH": str(self.bin),
            "GREENROOM_CACHE": str(self.cache),
            "GREENROOM_MICROMAMBA_URL": f"http://127.0.0.1:{port}/micromamba-linux-64",
            "GREENROOM_MICROMAMBA_SHA256": hashlib.sha256(FAKE_CONDA.encode()).hexdigest(),
        }

    def run(self, script=ROOT / "run", *flags, show="CONDA_PREFIX"):
        command = [script, *flags, "exec", "printenv", show]
        return subprocess.run(command, env=self.variables, capture_output=True, text=True)

    def calls(self):
        return (self.cache / "calls").read_text().splitlines()


@pytest.fixture
def machine(tmp_path):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield Machine(tmp_path, server.server_port)
        server.shutdown()


def test_micromamba_is_fetched_once_and_clones_share_an_environment(machine, tmp_path):
    first = machine.run()
    assert first.stdout.startswith(str(machine.cache)), first.stderr
    clone = tmp_path / "a clone"
    shutil.copytree(ROOT / "tools", clone / "tools")
    for name in ("run", "environment.yml"):
        shutil.copy(ROOT / name, clone)
    (tmp_path / "micromamba-linux-64").unlink()
    assert machine.run(clone / "run").stdout == first.stdout
    assert len(machine.calls()) == 1

    (clone / "environment.yml").write_text("dependencies: []")
    assert machine.run(clone / "run").stdout not in ("", first.stdout)


def test_a_download_with_the_wrong_checksum_is_never_run(machine):
    del machine.variables["GREENROOM_MICROMAMBA_SHA256"]
    result = machine.run()
    assert result.returncode == 1
    assert "SHA-256" in result.stderr
    assert not (machine.cache / "calls").exists()
    assert not list((machine.cache / "bin").iterdir())


def test_a_failed_download_says_what_to_do(machine, tmp_path):
    (tmp_path / "micromamba-linux-64").unlink()
    assert "install micromamba, mamba or conda" in machine.run().stderr


@pytest.mark.parametrize("call", ["micromamba create", "mamba env create", "conda env create"])
def test_a_tool_on_the_path_is_used(machine, call):
    tool = machine.bin / call.split()[0]
    tool.write_text(FAKE_CONDA)
    tool.chmod(0o755)
    assert machine.run().returncode == 0
    assert machine.calls()[0].startswith(call)
    assert not (machine.cache / "bin").exists()


def test_a_half_made_environment_is_made_again(machine):
    machine.cache.mkdir()
    (machine.cache / "fail").touch()
    assert machine.run().returncode == 1
    (machine.cache / "fail").unlink()
    assert machine.run().returncode == 0
    assert len(machine.calls()) == 2


@pytest.fixture
def clone(machine, tmp_path):
    """Its installers install only a note of what was asked for."""
    shutil.copytree(ROOT / "tools", tmp_path / "clone/tools")
    for name in ("run", "environment.yml", "environment-cuda.yml"):
        shutil.copy(ROOT / name, tmp_path / "clone")
    note = 'while read -r line; do echo "$line"; done <"$4" >"$2/packages"'
    for name, text in {"micromamba": FAKE_CONDA + note, "python": FAKE_PIP}.items():
        (machine.bin / name).write_text(text)
        (machine.bin / name).chmod(0o755)
    return tmp_path / "clone"


def test_cuda_is_chosen_by_a_driver_or_a_flag_and_a_flag_is_remembered(machine, clone):
    def has_nvcc(*flags):
        return "/nvcc" in machine.run(clone / "run", *flags, show="GREENROOM_NVCC").stdout

    assert has_nvcc("--cuda")
    assert has_nvcc()
    shutil.rmtree(clone / "build")
    (machine.bin / "nvidia-smi").symlink_to(shutil.which("true"))
    assert has_nvcc()
    assert not has_nvcc("--cpu")


@pytest.mark.parametrize(("cuda", "pinned"), [("'13.2'", "13.0"), ("'12.8'", "12.8"), (None, None)])
def test_the_compiler_suits_the_torchs_cuda(machine, clone, tmp_path, cuda, pinned):
    torch = tmp_path / "my torch"
    (torch / "lib").mkdir(parents=True)
    (torch / "lib/libtorch_cpu.so").touch()
    (torch / "version.py").write_text(
        f"__all__ = ['cuda']\n__version__ = '2.9.0'\ncuda: Optional[str] = {cuda}\nhip = '6.1'\n"
    )
    machine.variables["GREENROOM_TORCH"] = str(torch)
    result = machine.run(clone / "run", "--cuda", show="GREENROOM_NVCC")
    assert result.returncode == 0, result.stderr
    if pinned:
        packages = Path(result.stdout.strip()).parents[1] / "packages"
        assert f"cuda-version={pinned}\n" in packages.read_text()
    else:
        assert result.stdout == "\n"


def test_a_torch_that_is_neither_a_version_nor_a_torch_is_refused(machine, clone):
    for torch, cause in {"latest": "no version of torch", "/": "is no torch"}.items():
        machine.variables["GREENROOM_TORCH"] = torch
        assert cause in machine.run(clone / "run", "--cuda").stderr
