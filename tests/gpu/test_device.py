"""A GPU that is there and cannot be used, by a stand-in for NVIDIA's driver."""

import json

import pytest
from driver import BINARY, FAKE_DRIVER


@pytest.fixture(autouse=True)
def _with_a_driver(greenroom):
    greenroom.environment["LD_LIBRARY_PATH"] = str(FAKE_DRIVER)


@pytest.mark.parametrize("command", ["train", "check", "learner"])
def test_a_gpu_that_is_named_and_cannot_be_used_is_refused_before_the_run(greenroom, command):
    error = greenroom.run(command, "config.yaml", "device=cuda", status=2).stderr
    assert "cannot use this machine's GPU" in error
    greenroom.environment["FAKE_DRIVER_ERROR"] = "803"
    assert "with error 803" in greenroom.run(command, "config.yaml", "device=cuda", status=2).stderr
    assert not greenroom.run_dir.exists()


def test_auto_passes_over_it_only_in_a_build_for_the_cpu(greenroom):
    asking = greenroom.start("--cuda-support", program=BINARY.with_name("greenroom-learner"))
    assert asking.wait() == 0
    if json.loads(asking.output().splitlines()[-1])["wanted"]:
        assert "set device=cpu" in greenroom.run("train", "config.yaml", status=2).stderr
    else:
        greenroom.train("stop.steps=1")
        assert "LibTorch has no CUDA" in (greenroom.run_dir / "logs/learner.log").read_text()


def test_a_driver_that_shows_no_gpu_leaves_the_cpu(greenroom):
    greenroom.environment["FAKE_DRIVER_ERROR"] = "100"
    greenroom.train("stop.steps=1")
    assert "driver shows no GPU" in (greenroom.run_dir / "logs/learner.log").read_text()


def test_check_says_what_a_gpu_elsewhere_must_hold(greenroom):
    elsewhere = ["check", "config.yaml", "deploy.target=slurm"]
    assert "on the GPU" in greenroom.run(*elsewhere, "device=cuda").stdout
    assert "on the GPU" not in greenroom.run(*elsewhere, "device=cpu").stdout
