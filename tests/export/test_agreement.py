"""ONNX Runtime, the C++ library and the Python loader repeat what `eval` did, within 1e-5."""

import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import policy_files
import pytest
from driver import BINARY, ROOT, Greenroom
from greenroom import load_policy
from needs import need_onnx
from studio import read_log

OFF_POLICY = "replay: {min_size: 40, capacity: 1000}\nexploration: {random_steps: 20}\n"
CASES = {
    "ppo": """
env_args: {sees: all, does: all, choices: [5, 2, 4, 3]}
preset: vectors
frame_stack: 3
previous_action: true
previous_reward: true
ppo: {rollout_steps: 8, epochs: 1}
network:
  convolutions:
    - {channels: 4, kernel: 4, stride: 2, padding: 1}
    - {channels: 6, padding: 1, pool: true, blocks: 1}
  image_features: 12
  hidden: [24]
  lstm: 16
""",
    "dqn": OFF_POLICY
    + """
env_args: {sees: discrete, does: discrete, choices: [5]}
dqn: {dueling: true, atoms: 7}
network: {hidden: [16]}
""",
    "r2d2": OFF_POLICY
    + """
env_args: {sees: grey, does: discrete}
frame_stack: 2
previous_action: true
preset: vectors
r2d2: {dueling: true}
network: {image_features: 16, hidden: [], lstm: 8}
""",
    "pqn": """
env_args: {sees: grey, does: discrete}
frame_stack: 2
pqn: {rollout_steps: 8, epochs: 1}
network: {image_features: 16, hidden: [8]}
""",
    "sac": OFF_POLICY
    + "env_args: {sees: planes, does: box}\npreset: vectors\nnetwork: {hidden: [16], lstm: 8}\n",
    "td3": OFF_POLICY + "env_args: {sees: vector, does: box}\nnetwork: {hidden: [16, 16]}\n",
}
ENVIRONMENTS = 3


def shake(source, target):
    """A short run leaves biases near 0 and actions near one another, which would hide mistakes."""
    metadata, weights = policy_files.read(source)
    random = np.random.default_rng(0)
    for name, weight in weights.items():
        if name.endswith(".weight"):
            inputs = weight.shape[0] if weight.ndim == 2 else weight[0].size
            weight += random.normal(0, 0.7 / np.sqrt(inputs), weight.shape)
        elif name.endswith((".bias", ".gain", ".value")):
            weight += random.normal(0, 0.1, weight.shape)
    graph = metadata["policy"]["graph"]
    if metadata["policy"]["heads"][0]["distribution"] == "deterministic":
        # Only critics have add_relu, which here joins the two hidden layers. Only the export of a
        # game's agent has a constant.
        first, second, last = graph[-3:]
        both = first["outputs"] + second["outputs"]
        for op, inputs, output, attributes in (
            ("add_relu", both, "sum", {}),
            ("constant", ["obs"], "seat", {"value": 3, "shape": []}),
            ("one_hot", ["seat"], "flags", {"count": 16, "start": 0}),
            ("add", ["sum", "flags"], "marked", {}),
        ):
            node = {"op": op, "inputs": inputs, "outputs": [output], "attributes": attributes}
            graph.insert(-1, node)
        last["inputs"] = ["marked"]
    policy_files.write(target, metadata, weights)


def leaves(name, value):
    if isinstance(value, dict | tuple):
        parts = value.items() if isinstance(value, dict) else enumerate(value)
        return {k: v for key, part in parts for k, v in leaves(f"{name}/{key}", part).items()}
    return {name: np.asarray(value)}


def stack(values):
    if isinstance(values[0], dict):
        return {key: stack([value[key] for value in values]) for key in values[0]}
    if isinstance(values[0], tuple):
        return tuple(stack(parts) for parts in zip(*values, strict=True))
    return None if values[0] is None else np.stack(values)


@dataclass
class Played:
    folder: Path
    steps: list  # What `eval` saw and did, dealt to several environments by whole episodes.

    def metadata(self):
        return policy_files.read(self.folder / "policy.safetensors")[0]

    def observations(self, step):
        """The leaves that a caller gives, in the policy's order and dtypes."""
        given = leaves("obs", step["observation"])
        given |= {"obs/action_mask": step["mask"], "obs/previous_reward": step["reward"][:, None]}
        return {
            leaf["name"]: given[leaf["name"]].astype(leaf.get("dtype", "int64"))
            for leaf in json.loads(self.metadata()["spaces"])["observations"]
            if not leaf["name"].startswith("obs/previous_action")
        }


def play(folder, algorithm):
    greenroom = Greenroom(folder)
    env = "python:studio:Studio"
    greenroom.write_config(f"env: {env}\nalgorithm: {algorithm}\n{CASES[algorithm]}")
    greenroom.train("--inline", "envs_per_actor=2", "eval.every_steps=0", "stop.steps=200")
    shake(greenroom.run_dir / "policy.safetensors", folder / "shaken")
    greenroom.evaluate("shaken", f"env={env}", "env_args.log=log", "--episodes=30")
    for name in ("policy.onnx", "policy.safetensors"):
        greenroom.run("export", "shaken", "--output", name)

    streams, episodes = [[] for _ in range(ENVIRONMENTS)], 0
    for record in read_log(folder / "log"):
        episodes += record["start"]
        streams[episodes % ENVIRONMENTS].append(record)
    return Played(folder, [stack(records) for records in zip(*streams, strict=False)])


@pytest.fixture(scope="module")
def plays(tmp_path_factory):
    return {name: play(tmp_path_factory.mktemp(name), name) for name in CASES}


@pytest.fixture(params=CASES)
def played(request, plays):
    return plays[request.param]


def assert_close(found, expected, scale=1):
    assert found.keys() >= expected.keys()
    for name, values in expected.items():
        assert found[name].shape == values.shape, name
        np.testing.assert_allclose(found[name], values, rtol=0, atol=1e-5 * scale, err_msg=name)


def run_library(played, steps):
    feed = b"".join(
        array.tobytes()
        for step in steps
        for array in [step["start"].astype("B"), *played.observations(step).values()]
    )
    program = [BINARY.with_name("runtime_driver"), played.folder / "policy.safetensors"]
    return subprocess.run([*program, str(ENVIRONMENTS)], input=feed, capture_output=True)


def library_outputs(played):
    """For each step, the action's leaves and each one's first parameter."""
    result = run_library(played, played.steps)
    assert result.returncode == 0, result.stderr
    fields = []
    for leaf in json.loads(played.metadata()["spaces"])["actions"]:
        shape = leaf.get("shape") or np.shape(leaf.get("counts", 0))
        width = leaf.get("count") or sum(leaf.get("counts", [])) or np.prod(shape)
        fields.append((leaf["name"], leaf.get("dtype", "int64"), (ENVIRONMENTS, *shape)))
        fields.append((leaf["name"] + ".first", "float32", (ENVIRONMENTS, width)))
    rows = np.frombuffer(result.stdout, np.dtype(fields))
    return [{name: row[name] for name in rows.dtype.names} for row in rows]


def test_the_cases_have_every_op_and_head(plays):
    policies = [played.metadata()["policy"] for played in plays.values()]
    used = {node["op"] for policy in policies for node in policy["graph"]}
    used |= {head["distribution"] for policy in policies for head in policy["heads"]}
    source = "".join(path.read_text() for path in ROOT.glob("policy/onnx/*.cc"))
    assert used == set(re.findall(r'::Add\("(\w+)"', source))


def test_the_actions_vary(played):
    assert len(played.steps) > 40
    for name, values in leaves("action", stack([step["action"] for step in played.steps])).items():
        assert np.ptp(values, axis=(0, 1)).min() > 0.01, name


def test_the_library(played):
    for step, outputs in zip(played.steps, library_outputs(played), strict=True):
        assert_close(outputs, leaves("action", step["action"]))


def test_the_library_refuses_a_value_outside_its_space(plays):
    step = plays["dqn"].steps[0] | {"observation": np.array([-2, 9, 10])}
    assert (
        b"'obs' holds 10, which is not in Discrete(12" in run_library(plays["dqn"], [step]).stderr
    )


def test_the_python_loader(played):
    policy, state = load_policy(played.folder / "policy.safetensors"), None
    for step in played.steps:
        extras = {"action_masks": step["mask"], "previous_reward": step["reward"]}
        action, state = policy.predict(step["observation"], state, step["start"], True, **extras)
        assert_close(leaves("action", action), leaves("action", step["action"]))


def test_onnx_runtime(played):
    onnx, onnxruntime = need_onnx()
    file = played.folder / "policy.onnx"
    onnx.checker.check_model(file, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    assert session.get_modelmeta().custom_metadata_map["format_version"] == "1"
    names = [output.name for output in session.get_outputs()]
    carried = {
        found.name: np.zeros((ENVIRONMENTS, found.shape[1]), "f")
        for found in session.get_inputs()
        if found.name == "state"
    }
    for step, library in zip(played.steps, library_outputs(played), strict=True):
        for state in carried.values():
            state[step["start"]] = 0
        results = session.run(None, played.observations(step) | carried)
        outputs = dict(zip(names, results, strict=True))
        if carried:
            carried["state"] = outputs["next_state"]
        assert_close(outputs, leaves("action", step["action"]))
        # An index would hide a small mistake in the scores behind it. Action values can be
        # large, and a float32 near 100 has steps of 1e-5.
        firsts = {re.sub(r"\.(logits|values|mean)$", ".first", k): v for k, v in outputs.items()}
        for name in [name for name in library if name.endswith(".first")]:
            scores = library[name]
            assert_close(firsts, {name: scores}, np.abs(scores[scores > -1e8]).max(initial=1))
        for name in [name for name in names if name.endswith(".log_std")]:
            assert outputs[name].shape == outputs[name.replace(".log_std", ".mean")].shape
