"""Numbers far smaller than their bounds, and networks far larger than usual."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from driver import PATIENCE, ROOT, wait_for


def scale_of(policy, name):
    data = policy.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    offset = json.loads(data[8:start])[name]["data_offsets"][0]
    return np.frombuffer(data, np.float32, 1, start + offset)[0]


def cpu_ticks(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11])


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_small_codes_in_a_box_of_bytes_are_learned_from(greenroom, seed):
    greenroom.write_config("env: python:simulators:Codes\nalgorithm: dqn\n")
    greenroom.train("--inline", f"seed={seed}", "stop.steps=8000")
    assert greenroom.evaluate("run", "--episodes=50")["mean_return"] > 9.5


@pytest.mark.parametrize("learners", [1, 2])
def test_a_run_from_before_units_goes_on_with_its_scale(greenroom, learners):
    """Its bytes are only 0 and 1, which a new run scales by 128/255."""
    shutil.copytree(ROOT / "tests/data/run-v1-image", greenroom.run_dir)
    steps = greenroom.summary()["env_steps"] + 500
    resume = ["train", "--resume", "run", "--trust-code", f"learners={learners}"]
    greenroom.run(*resume, f"stop.steps={steps}")
    assert greenroom.summary()["env_steps"] >= steps
    assert scale_of(greenroom.run_dir / "policy.safetensors", "features.scale") == np.float32(
        1 / 255
    )


@pytest.mark.parametrize(("warm", "gain"), [(False, 128), (True, 1)])
def test_so_does_a_run_that_starts_from_it(greenroom, warm, gain):
    stored = ROOT / "tests/data/run-v1-image"
    shutil.copy(stored / "config.yaml", greenroom.folder)
    greenroom.train(
        "--inline",
        "run_dir=run",
        "stop.steps=500",
        "network.encoder=flatten",
        *[f"init_from={stored}"] * warm,
    )
    found = scale_of(greenroom.run_dir / "policy.safetensors", "features.scale")
    assert found == np.float32(gain / 255)


@pytest.mark.parametrize("learners", [1, 2])
@pytest.mark.parametrize("ending", ["signal", "requested"])
def test_a_stop_breaks_off_a_batch_that_would_take_hours(greenroom, learners, ending):
    endless = ["ppo={epochs: 1e6, batch_size: 4}", f"learners={learners}"]
    process = greenroom.start("train", "config.yaml", *endless)
    wait_for(lambda: (greenroom.run_dir / "policy.safetensors").exists())
    first = greenroom.weights()
    # Nothing that the learner does in a batch shows, but for the time that it takes.
    wait_for(lambda: greenroom.pids("learner"))
    learner = greenroom.pids("learner")[0]
    before = cpu_ticks(learner)
    wait_for(lambda: cpu_ticks(learner) > before + 100)
    if ending == "signal":
        process.terminate()
    else:
        greenroom.run("stop", "run")
    assert process.wait(PATIENCE) == 0, process.output()
    assert greenroom.summary()["stop_reason"] == ending
    assert greenroom.weights() != first
    assert "broke off" in (greenroom.run_dir / "logs/learner.log").read_text()
