"""Which torches a wheel is for, and which learner it then starts."""

import shutil
import subprocess
import sys

import pytest
from driver import FAKE_DRIVER, ROOT
from packaging.requirements import Requirement
from torches import read_torches, requirement


def make_torch(folder, version, cuda=None):
    (folder / "torch").mkdir(parents=True)
    (folder / "torch/__init__.py").write_text("raise SystemExit('it was imported')\n")
    (folder / "torch/version.py").write_text(f"__version__ = {version!r}\ncuda = {cuda!r}\n")
    return folder / "torch"


def test_the_dependency_admits_just_the_wheels_versions(tmp_path):
    own = make_torch(tmp_path, "2.13.1+cpu")
    admits = Requirement(requirement(read_torches(["2.16", " 2.11.0", str(own)]))).specifier
    versions = [f"2.{minor}.{patch}" for minor in range(9, 19) for patch in ("0", "1+cu130")]
    assert {version[:4] for version in admits.filter(versions)} == {"2.11", "2.13", "2.16"}
    assert len(list(admits.filter(versions))) == 6


@pytest.mark.parametrize(
    ("sources", "cause"),
    [
        (["two"], "neither a version"),
        ([""], "neither a version"),
        (["/"], "not the folder of a torch"),
        (["2.12.0", "2.12.1"], "one learner for torch 2.12"),
        (["2.4"], "from 2.10 on"),
    ],
)
def test_a_bad_list_is_refused(sources, cause):
    with pytest.raises(ValueError, match=cause):
        read_torches(sources)


@pytest.fixture
def start(tmp_path):
    """The wheel's own scripts, with learners that only say who they are."""
    home = shutil.copytree(ROOT / "packaging/greenroom_programs", tmp_path / "a site/programs")
    for name in ("2.11-cpu", "2.11-cuda13", "2.16-cpu"):
        learner = home / f"bin/greenroom-learner-{name}"
        learner.write_text(f'#!/bin/sh\necho "{name} $* $LD_LIBRARY_PATH $GREENROOM_CUDA_FAULT"\n')
        learner.chmod(0o755)

    def start_learner(driver=False):
        variables = {"GREENROOM_INTERPRETER": sys.executable, "PYTHONPATH": str(tmp_path / "site")}
        variables |= {"LD_LIBRARY_PATH": str(FAKE_DRIVER)} if driver else {}
        command = [home / "bin/greenroom-learner", "a b"]
        return subprocess.run(command, env=variables, capture_output=True, text=True)

    return start_learner


@pytest.mark.parametrize(
    ("version", "cuda", "chosen"),
    [
        ("2.11.0+cu130", "13.0", "2.11-cuda13"),
        ("2.11.1+cpu", None, "2.11-cpu"),
        ("2.11.0+cu128", "12.8", "2.11-cpu"),
        ("2.16.0.dev20260101+cpu", None, "2.16-cpu"),
    ],
)
def test_with_a_driver_the_learner_suits_the_torch(start, tmp_path, version, cuda, chosen):
    torch = make_torch(tmp_path / "site", version, cuda)
    said = start(driver=True).stdout
    assert said.startswith(f"{chosen} a b {torch}/lib:")
    assert ("no learner for torch 2.11 with CUDA 12.8" in said) == (cuda == "12.8")


def test_a_torch_with_no_learner_gets_one_message(start, tmp_path):
    make_torch(tmp_path / "site", "2.13.0")
    result = start()
    assert result.returncode == 2
    (line,) = result.stderr.splitlines()
    assert line.startswith("error: torch 2.13.0 is installed")
    assert "learners for torch 2.11 and 2.16" in line
