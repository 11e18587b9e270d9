"""A module in each algorithm and way of running, and as a file from someone else."""

import base64
import re
import shutil

import numpy as np
import policy_files
import pytest
from driver import Greenroom
from greenroom import PolicyError, load_policy
from needs import need_onnx, need_torch

SMALL = "network.encoder=python:networks:Small"
OFF_POLICY = ["replay.min_size=100", "exploration.random_steps=50"]


def weights_of(run):
    return policy_files.read(run / "policy.safetensors")[1]


@pytest.mark.parametrize(
    "keys",
    [
        "algorithm=impala network.lstm=8 previous_action=true previous_reward=true",
        "algorithm=a3c frame_stack=2 a3c.normalize_observations=true",
        "algorithm=pqn precision=bf16",
        "algorithm=dqn inference=learner",
        "algorithm=r2d2 network.lstm=8 r2d2.batch_size=4",
        "algorithm=d4pg env=pendulum",
        "algorithm=td3 env=pendulum --inline",
        "algorithm=sac env=pendulum learners=2",
    ],
)
def test_each_algorithm_trains_what_is_not_frozen(greenroom, keys):
    more = OFF_POLICY if re.search("dqn|r2d2|pendulum", keys) else []
    greenroom.train(SMALL, *keys.split(), *more, "network.hidden=[16]", "stop.steps=600")
    first = weights_of(greenroom.run_dir)
    greenroom.run("train", "--resume", "run", "stop.steps=1500")
    moved = {
        name.removeprefix("features.")
        for name, weight in weights_of(greenroom.run_dir).items()
        if name.startswith("features.") and not np.array_equal(weight, first[name])
    }
    norm = {f"rest.0.{name}" for name in ("weight", "bias", "running_mean", "running_var")}
    assert moved == norm | {"rest.2.weight", "rest.2.bias"}
    assert greenroom.evaluate("run", "--episodes=1")["episodes"]


@pytest.mark.parametrize("keys", ["learners=2", "network.lstm=8 frame_stack=2"])
def test_strict_ppo_begins_each_batch_at_a_ratio_of_1(greenroom, keys):
    greenroom.write_config(
        "env: python:studio:Studio\nenv_args: {sees: vector, does: discrete, choices: [5]}\n"
        "algorithm: ppo\nactors: 2\n"
        "ppo: {epochs: 1, batch_size: 1e6, rollout_steps: 16, learning_rate: 0.03}"
    )
    greenroom.train(SMALL, *keys.split(), "stop.steps=2000")
    assert max(line["approx_kl"] for line in greenroom.metrics() if "approx_kl" in line) < 1e-10
    assert weights_of(greenroom.run_dir)["features.rest.0.running_mean"].any()


def test_check_describes_the_module_or_refuses_it(greenroom):
    result = greenroom.run("check", "config.yaml", SMALL)
    assert re.search(
        "to 16 features; dropout has no effect.* in rest.1;", result.stdout + result.stderr
    )
    result = greenroom.run(
        "train", "config.yaml", "network.encoder=python:awkward_networks:Branches", status=2
    )
    assert re.search(
        r"awkward_networks.py, line \d+: if x.sum\(\) > 0:\n.*torch.where", result.stderr
    )
    assert not greenroom.run_dir.exists()


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    """Its module's source is gone, and was never where the other tests look."""
    greenroom = Greenroom(tmp_path_factory.mktemp("first"))
    need_torch(greenroom.environment)
    source = greenroom.folder / "private.py"
    source.write_text("from networks import Small")
    greenroom.train("network.encoder=python:private:Small", "--inline", "stop.steps=20000")
    source.unlink()
    return greenroom.run_dir


def test_a_run_goes_on_without_the_source_once_it_is_trusted(greenroom, first_run):
    shutil.copytree(first_run, greenroom.run_dir)
    assert not (first_run / "encoder.safetensors").exists()
    assert greenroom.evaluate("run")["mean_return"] > 150
    resume = ["train", "--resume", "run", "stop.steps=22000"]
    assert "python:private:Small" in greenroom.run(*resume, status=2).stderr
    greenroom.run(*resume, "--trust-code")
    assert greenroom.summary()["env_steps"] >= 22000


def test_a_warm_start_takes_frozen_weights_and_statistics_too(greenroom, first_run):
    greenroom.train(SMALL, f"init_from={first_run}", "seed=2", "stop.steps=1")
    first = policy_files.read(min(greenroom.run_dir.glob("checkpoints/0*")))[1]
    for name, weight in weights_of(first_run).items():
        np.testing.assert_equal(first["trainer/networks/actor_critic/" + name], weight, name)


def test_a_host_without_the_runtime_is_told_what_to_install(greenroom, first_run):
    greenroom.environment["GREENROOM_ONNXRUNTIME"] = str(greenroom.folder / "absent.so")
    result = greenroom.run("eval", first_run, status=1)
    assert "pip install onnxruntime" in result.stderr
    greenroom.train("stop.steps=100")  # A built-in network never looks for it.


def refusals(greenroom, first_run, change, commands):
    """What each of the commands, and then load_policy, says of the changed policy."""
    need_onnx()
    metadata, weights = policy_files.read(first_run / "policy.safetensors")
    change(metadata["policy"]["graph"][0]["attributes"])
    policy_files.write(greenroom.folder / "changed", metadata, weights)
    results = [greenroom.run(*words, "changed", status=None) for words in commands]
    assert all(result.returncode in (1, 2) for result in results)
    with pytest.raises(PolicyError) as refusal:
        load_policy(greenroom.folder / "changed")
    return [result.stderr for result in results] + [str(refusal.value)]


COMMANDS = (["eval"], ["export", "--output=policy.onnx"])


@pytest.mark.parametrize("op", ["aten::from_file", "prim::add", "aten::save.default"])
def test_a_file_that_names_an_impure_operation_is_refused(greenroom, first_run, op):
    for said in refusals(
        greenroom, first_run, lambda module: module["calls"][0].update(op=op), COMMANDS
    ):
        assert f"'{op}' is not among a policy's operations" in said


def test_a_file_cannot_take_a_tensor_from_another_file(greenroom, first_run, monkeypatch):
    onnx, onnxruntime = need_onnx()
    monkeypatch.chdir(greenroom.folder)

    def change(module):
        model = onnx.load_from_string(base64.b64decode(module["onnx"]))
        model.graph.node[-1].op_type = "Add"
        model.graph.node[-1].input.append("secret")
        secret = onnx.numpy_helper.from_array(np.ones(16, "f"), "secret")
        model.graph.initializer.append(secret)
        onnx.save(
            model, "whole.onnx", save_as_external_data=True, location="secret", size_threshold=0
        )
        onnxruntime.InferenceSession("whole.onnx")  # Nothing else is wrong with it.
        module["onnx"] = base64.b64encode((greenroom.folder / "whole.onnx").read_bytes()).decode()

    for said in refusals(greenroom, first_run, change, COMMANDS):
        assert "ONNX" in said
