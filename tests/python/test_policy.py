"""`load_policy`, against the C++ runtime."""

import json
import pickle
import re
import sys

import numpy as np
import pytest
import xxhash
from driver import ROOT
from greenroom import PolicyError, load_policy
from greenroom.policy.heads import HEADS
from greenroom.policy.ops import OPS
from greenroom.worker.inspection.spaces import describe
from witness import Noise, Witness

DATA = ROOT / "tests/data"


def registered(pattern):
    text = "".join(path.read_text() for path in (ROOT / "policy").rglob("*.cc"))
    return set(re.findall(pattern + r'::Add\(\s*"(\w+)"', text))


def write_policy(path, metadata, weights):
    metadata = {"format": "greenroom.policy", "format_version": "1", **metadata}
    parts = [text.encode() for pair in sorted(metadata.items()) for text in pair]
    header, data = {}, b""
    for name, weight in sorted(weights.items()):
        parts += [name.encode(), f"float32{list(weight.shape)}".encode(), weight.tobytes()]
        offsets = [len(data), len(data) + weight.nbytes]
        header[name] = {"dtype": "F32", "shape": weight.shape, "data_offsets": offsets}
        data += weight.tobytes()
    checksum = 0
    for part in parts:
        checksum = xxhash.xxh3_64_intdigest(part, checksum)
    text = json.dumps({"__metadata__": metadata | {"checksum": f"{checksum:016x}"}, **header})
    path.write_bytes(len(text).to_bytes(8, "little") + text.encode() + data)


@pytest.fixture
def everything(tmp_path):
    """A policy for `Noise` with every op and head, a stack of 2 frames and a memory."""
    random, graph, weights = np.random.default_rng(1), [], {}

    def add(op, inputs, outputs, shapes=None, **attributes):
        outputs = outputs.split()
        graph.append(
            {"op": op, "inputs": inputs.split(), "outputs": outputs, "attributes": attributes}
        )
        for role, shape in (shapes or {}).items():
            weight = random.normal(0, 0.3, shape).astype(np.float32)
            weights[f"{outputs[0]}.{role}"] = np.abs(weight) if role == "variance" else weight

    def dense(source, size, output, units, activation="none"):
        shapes = {"weight": (size, units), "bias": (units,)}
        add("dense", source, output, shapes, units=units, activation=activation)

    def conv(source, depth, output, **window):
        shapes = {"weight": (3, window["kernel"], window["kernel"], depth), "bias": (3,)}
        add("conv", source, output, shapes, channels=3, **window)

    add("image", "obs/camera", "camera", channels_last=True, scale=1 / 255)
    statistics = {"mean": (7, 9, 4), "variance": (4,)}
    add("normalize_image", "camera", "centred", statistics, clip=2, epsilon=1e-3)
    conv("centred", 4, "sums", kernel=3, stride=2, padding=1, activation="none")
    add(
        "layer_norm", "sums", "edges", {"gain": (3,), "bias": (3,)}, activation="tanh", epsilon=1e-5
    )
    add("max_pool", "edges", "pooled", kernel=3, stride=2, padding=1)
    add("relu", "pooled", "lit")
    add("add", "pooled lit", "both")
    add("flatten", "both", "sight", scale=0.5)
    add("image", "obs/map", "map", channels_last=False, scale=1)
    conv("map", 4, "places", kernel=4, stride=1, padding=0, activation="relu")
    add("flatten", "places", "where", {"scale": (1,)})
    add("flatten", "obs/dials", "raw", scale=1)
    add("normalize", "raw", "dials", {"mean": (6,), "variance": (6,)}, clip=3, epsilon=1e-3)
    add("multi_hot", "obs/lamps", "lamps", counts=[2, 3], starts=[4, -2])
    add("multi_hot", "obs/gear", "gear", counts=[3], starts=[-1])
    add("constant", "obs/gear", "seat", value=1, shape=[2])
    add("multi_hot", "seat", "seats", counts=[2], starts=[0])
    add("concat", "sight where dials lamps gear seats", "seen")
    dense("seen", 18 + 6 + 6 + 10 + 6 + 4, "gates", 32)
    add("lstm", "gates state", "memory next_state", {"weight": (8, 32), "bias": (32,)})
    for name, units in {"value": 4, "advantages": 12, "logits": 3, "runs": 5, "mean": 2}.items():
        dense("memory", 8, name, units)
    add("dueling", "value advantages", "plain")
    add("masked_dueling", "value advantages obs/action_mask", "fair")
    add("add_relu", "plain fair", "atoms")
    add("expectation", "atoms", "expected", {"support": (4,)}, atoms=4)
    add("mask", "expected obs/action_mask", "values", offset=0)
    add("mask", "logits obs/action_mask", "allowed", offset=3)
    add("mask", "runs obs/action_mask", "allowed_runs", offset=6)
    add("parameter", "memory", "log_std", {"value": (2,)}, size=2)
    add("concat", "seen plain fair expected log_std", "all")
    dense("all", 50 + 12 + 12 + 3 + 2, "probe", 16, "tanh")
    heads = {
        "greedy": ["values"],
        "categorical": ["allowed"],
        "multi_categorical": ["allowed_runs"],
        "gaussian": ["mean", "log_std"],
        "squashed_gaussian": ["mean", "log_std"],
        "deterministic": ["probe"],
    }
    assert heads.keys() == HEADS.keys()
    assert {node["op"] for node in graph} == OPS.keys() - {"one_hot"}  # It takes no stack.
    description = {
        "incarnation": 1,
        "number": 1,
        "frame_stack": 2,
        "state_size": 16,
        "graph": graph,
        "heads": [{"distribution": name, "parameters": of} for name, of in heads.items()],
    }
    env = Noise()
    metadata = {
        "policy": json.dumps(description),
        "spaces": json.dumps(describe(env.observation_space, env.action_space, masked=True)),
        "environment": "env: python:witness:Witness\nenv_args: {inner: witness:Noise}\n",
    }
    write_policy(tmp_path / "everything.safetensors", metadata, weights)
    return tmp_path / "everything.safetensors"


def flat(action):
    parts = action.values() if isinstance(action, dict) else action
    if isinstance(action, dict | tuple):
        return np.concatenate([flat(part) for part in parts])
    return np.ravel(action)


def witness(greenroom, policy, *overrides):
    arguments = ["env=python:witness:Witness", "envs_per_actor=1", "--episodes=6", *overrides]
    greenroom.evaluate(policy, *arguments)
    return pickle.loads((greenroom.folder / "witnessed").read_bytes())


def test_every_op_and_head_has_a_twin():
    assert registered("Registry<OpDefinition>") == OPS.keys()
    assert registered("(?:Heads|Registry<HeadDefinition>)") == HEADS.keys()


def test_every_op_and_head_agrees_with_eval(greenroom, everything):
    policy, state = load_policy(everything), None
    steps = witness(greenroom, everything, "max_episode_steps=5")
    for observation, _, _, first, expected in steps:
        action, state = policy.predict(observation, state, first, deterministic=True)
        assert [np.shape(part) for part in action] == [np.shape(part) for part in expected]
        np.testing.assert_allclose(flat(action), flat(expected), atol=1e-5)

    # The same episodes side by side.
    state = None
    for time in range(5):
        rows = steps[time::5]
        batch = {key: np.stack([row[0][key] for row in rows]) for key in rows[0][0]}
        action, state = policy.predict(batch, state, deterministic=True)
        np.testing.assert_allclose(action[5], [row[4][5] for row in rows], atol=1e-5)


@pytest.mark.parametrize(
    "arguments", [{"inner": "masked:Doors", "hands": 2}, {"inner": "simulators:Workshop"}]
)
def test_a_trained_policy_with_its_previous_step_agrees_with_eval(greenroom, arguments):
    greenroom.train(
        *("--inline", "actors=1", "stop.steps=200", "ppo.learning_rate=0.01", "network.lstm=8"),
        *("env=python:witness:Witness", f"env_args={json.dumps(arguments)}"),
        *("previous_action=true", "previous_reward=true"),
    )
    space = Witness(**arguments).action_space
    policy, state = load_policy("run"), None
    for observation, info, reward, first, expected in witness(greenroom, "run"):
        action, state = policy.predict(
            observation, state, first, True, info.get("action_mask"), previous_reward=reward
        )
        assert action in space
        np.testing.assert_allclose(flat(action), flat(expected), atol=1e-5)


def test_samples_follow_the_distribution_and_keep_to_the_mask(tmp_path):
    node = {"op": "parameter", "inputs": ["obs"], "outputs": ["p"], "attributes": {"size": 3}}
    mask = {"op": "mask", "inputs": ["p", "obs/action_mask"], "outputs": ["logits"]}
    description = {
        "graph": [node, mask | {"attributes": {"offset": 0}}],
        "heads": [
            {"distribution": "categorical", "parameters": ["logits"]},
            {"distribution": "gaussian", "parameters": ["p", "p"]},
        ],
    }
    box = {"kind": "box", "dtype": "float32", "shape": [3], "low": [None], "high": [None]}
    spaces = {
        "observations": [box | {"name": "obs"}, box | {"name": "obs/action_mask"}],
        "actions": [
            {"name": "action/door", "kind": "discrete", "count": 3, "start": -1},
            box | {"name": "action/push"},
        ],
    }
    metadata = {"policy": json.dumps(description), "spaces": json.dumps(spaces), "environment": ""}
    write_policy(tmp_path / "p", metadata, {"p.value": np.log(np.float32([1, 5, 3]))})
    size = 20_000
    action, state = load_policy(tmp_path / "p", seed=1).predict(
        np.zeros((size, 3)), action_masks=np.tile([1, 0, 1], (size, 1))
    )
    assert state is None
    assert np.bincount(action["door"] + 1) / size == pytest.approx([0.25, 0, 0.75], abs=0.015)
    assert action["push"].mean(0) == pytest.approx(np.log([1, 5, 3]), abs=0.15)
    assert action["push"].std(0) == pytest.approx([1, 5, 3], rel=0.03)


def test_a_stored_run_opens_at_each_checkpoint():
    observations = np.random.default_rng(1).normal(0, 1, (50, 3))
    latest = load_policy(DATA / "run-v1").predict(observations, deterministic=True)[0]
    numbered = load_policy(DATA / "run-v1", checkpoint=800)
    assert latest.shape == (50, 1)
    assert latest.std() > 0
    assert (numbered.predict(observations, deterministic=True)[0] == latest).all()
    assert load_policy(DATA / "run-v1", checkpoint="best").predict(observations[0])[0].shape == (1,)


def test_bad_input_is_named(everything):
    policy, seen = load_policy(everything), Noise().reset(seed=1)[0]
    state = policy.predict(seen)[1]
    for change, cause in [
        ({"dials": np.zeros(4)}, r"'obs/dials' has shape \(4,\)"),
        ({"dials": np.zeros((2, 3))}, "'obs/dials' has shape"),
        ({"dials": [0, np.nan, 0]}, "NaN"),
        ({"gear": 2}, "outside its space"),
        ({"action_mask": None}, "needs action_masks"),
        ({"action_mask": np.ones(10)}, "10 flags for 11 choices"),
        ({"action_mask": np.arange(11) > 2}, "allows no action"),
    ]:
        with pytest.raises(ValueError, match=cause):
            policy.predict(seen | change)
    with pytest.raises(ValueError, match="has no 'obs/camera'"):
        policy.predict(np.zeros(3))
    with pytest.raises(ValueError, match="a batch of 2"):
        policy.predict({key: np.stack([part] * 2) for key, part in seen.items()}, state)


def test_the_checksum_is_never_skipped(tmp_path, monkeypatch):
    whole = (DATA / "run-v1/policy.safetensors").read_bytes()
    (tmp_path / "damaged").write_bytes(whole[:-2] + bytes([whole[-2] ^ 1]) + whole[-1:])
    load_policy(DATA / "run-v1")
    with pytest.raises(PolicyError, match="checksum does not match"):
        load_policy(tmp_path / "damaged")
    monkeypatch.setitem(sys.modules, "xxhash", None)
    with pytest.raises(ModuleNotFoundError, match="xxhash"):
        load_policy(DATA / "run-v1")


def test_a_damaged_or_newer_file_is_refused(everything):
    whole = everything.read_bytes()
    for data, cause in [
        (b"", "cut short"),
        (whole[:-1], "past the end"),
        (whole[:-1] + b"\1", "checksum"),
        (whole.replace(b'"format_version": "1"', b'"format_version": "3"'), "newer"),
        (whole.replace(b'"F32"', b'"F16"'), "damaged"),
    ]:
        everything.write_bytes(data)
        with pytest.raises(PolicyError, match=cause):
            load_policy(everything)
