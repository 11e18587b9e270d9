"""Every way to run a policy gives actions in the environment's own space, and in its dtype."""

import subprocess

import numpy as np
import policy_files
import pytest
from driver import BINARY, Greenroom
from greenroom import load_policy
from needs import need_onnx
from studio import action_spaces, read_log

SPACE = action_spaces()["native"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    greenroom = Greenroom(tmp_path_factory.mktemp("native"))
    env = "python:studio:Studio"
    greenroom.write_config(f"env: {env}\nenv_args: {{sees: vector, does: native}}\n")
    greenroom.train("algorithm=ppo", "envs_per_actor=2", "ppo.rollout_steps=8", "stop.steps=50")
    # Large weights send many actions to their bounds.
    metadata, weights = policy_files.read(greenroom.run_dir / "policy.safetensors")
    random = np.random.default_rng(0)
    for name in [name for name in weights if name.endswith(".weight")]:
        weights[name][:] = random.normal(0, 2 / np.sqrt(len(weights[name])), weights[name].shape)
    policy_files.write(greenroom.folder / "shaken", metadata, weights)
    greenroom.evaluate("shaken", f"env={env}", "env_args.log=log", "--episodes=30")
    for name in ("policy.onnx", "policy.safetensors"):
        greenroom.run("export", "shaken", "--output", name)
    return greenroom.folder


def observations(folder):
    return np.stack([step["observation"] for step in read_log(folder / "log")])


def assert_as_eval_played(folder, actions, typed=True):
    for key, space in SPACE.items():
        played = np.stack([step["action"][key] for step in read_log(folder / "log")])
        found = actions[key]
        if typed:
            assert (found.dtype, found.shape) == (space.dtype, played.shape), key
        assert all(one in space for one in found.astype(space.dtype).reshape(played.shape)), key
        near = 1e-3 if key == "half" else 1e-5
        np.testing.assert_allclose(found.ravel(), played.ravel().astype(float), atol=near)
    assert set(actions["narrow"][:, 0]) > {-0.1, 0.1}


def test_the_python_loader(folder):
    policy = load_policy(folder / "policy.safetensors")
    assert_as_eval_played(folder, policy.predict(observations(folder), deterministic=True)[0])
    assert all(policy.predict(seen)[0] in SPACE for seen in observations(folder))


def test_onnx_runtime(folder):
    onnx, onnxruntime = need_onnx()
    onnx.checker.check_model(folder / "policy.onnx", full_check=True)
    session = onnxruntime.InferenceSession(folder / "policy.onnx")
    found = session.run([f"action/{key}" for key in SPACE], {"obs": observations(folder)})
    assert_as_eval_played(folder, dict(zip(SPACE, found, strict=True)))


def test_the_library(folder):
    seen = observations(folder)
    program = [BINARY.with_name("runtime_driver"), folder / "policy.safetensors", "1", "native"]
    feed = b"".join(b"\0" + row.tobytes() for row in seen)
    output = subprocess.run(program, input=feed, capture_output=True, check=True).stdout
    kinds = {"integers": "i8", "floats": "f4", "doubles": "f8"}
    fields = [
        (f"{key} {kind}", dtype, (int(np.prod(space.shape)),))
        for key, space in SPACE.items()
        for kind, dtype in kinds.items()
        if (space.dtype.kind != "f" if kind == "integers" else hasattr(space, "low"))
    ]
    rows = np.frombuffer(output, np.dtype(fields))
    actions = {
        key: rows[f"{key} {'doubles' if space.dtype.kind == 'f' else 'integers'}"]
        for key, space in SPACE.items()
    }
    assert_as_eval_played(folder, actions, typed=False)
    assert (rows["steps floats"] == rows["steps integers"]).all()
    assert np.abs(rows["narrow floats"][:, 0]).max() == np.nextafter(np.float32(0.1), np.float32(0))
