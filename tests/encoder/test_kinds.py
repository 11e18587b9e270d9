"""Five kinds of module each learn a task, and are the same module wherever they run."""

import importlib
import shutil
import subprocess
from pathlib import Path
from unittest import mock

import gymnasium
import numpy as np
import policy_files
import pytest
import riddles
from driver import BINARY, Greenroom
from greenroom import load_policy
from needs import need_onnx, need_torch
from studio import read_log

KINDS = {
    "Transformer": "Largest",
    "lidar": "Scan",
    "Messages": "Neighbour",
    "Table": "Words",
    "Residual": "Bars",
}
CONFIG = """
env: python:riddles:Watched
algorithm: ppo
actors: 1
envs_per_actor: 16
network: {hidden: []}
ppo:
  rollout_steps: 22
  epochs: 4
  batch_size: 128
  gamma: 0
  learning_rate: {start: 8e-3, end: 0, steps: 12000}
  normalize_rewards: false
"""
NETWORK = "trainer/networks/actor_critic/"


def as_seen(torch, observations):
    """A batch, as Stable-Baselines3 would give it to an extractor."""
    if isinstance(observations[0], dict):
        return {key: as_seen(torch, [o[key] for o in observations]) for key in observations[0]}
    batch = torch.tensor(np.stack(observations))
    return batch.permute(0, 3, 1, 2) / 255 if batch.dtype == torch.uint8 else batch.float()


class Trained:
    def __init__(self, folder, kind, torch):
        self.kind, self.torch, self.greenroom = kind, torch, Greenroom(folder)
        need_torch(self.greenroom.environment)
        self.greenroom.write_config(CONFIG + f"env_args: {{riddle: {KINDS[kind]}}}")
        self.summary = self.greenroom.train(
            f"network.encoder=python:networks:{kind}", "stop.steps=12000"
        )
        self.greenroom.run_dir.rename(folder / "trained")

    def go_on(self, log_std, *keys):
        """One more batch, from a fresh optimiser and a probe that shows the features.

        Returns the weights before and after it, and its steps.
        """
        run, log = self.greenroom.run_dir, self.greenroom.folder / "log"
        shutil.rmtree(run, ignore_errors=True)
        shutil.copytree(self.greenroom.folder / "trained", run)
        path = max(run.glob("checkpoints/0*"))
        metadata, state = policy_files.read(path)
        for name, tensor in state.items():
            if name.startswith("trainer/update/adam"):
                tensor[...] = 0
        before = {k.removeprefix(NETWORK): v for k, v in state.items() if k.startswith(NETWORK)}
        before["log_std/probe.value"][:] = log_std
        before["mean/probe.bias"][:] = 0
        weight = before["mean/probe.weight"]
        weight[:] = np.random.default_rng(0).normal(size=weight.shape)
        riddle = getattr(riddles, KINDS[self.kind])()
        seen = [riddle.reset(seed=seed)[0] for seed in range(100)]
        weight *= 0.4 / self.in_pytorch(before, seen)[0]["mean/probe"].abs().max().item()
        policy_files.write(path, metadata, state)

        self.greenroom.environment["RIDDLE_LOG"] = str(log)
        limit = f"stop.steps={self.summary['env_steps'] + 1}"
        self.greenroom.run("train", "--resume", "run", limit, *keys)
        count = self.greenroom.summary()["env_steps"] - self.summary["env_steps"]
        state = policy_files.read(max(run.glob("checkpoints/0*")))[1]
        return before, {name: state[NETWORK + name] for name in before}, read_log(log)[-count:]

    def new_module(self):
        space = getattr(riddles, KINDS[self.kind]).observation_space
        if space.dtype == np.uint8:
            space = gymnasium.spaces.Box(0, 255, space.shape[::-1], np.uint8)
        return getattr(importlib.import_module("networks"), self.kind)(space).eval()

    def in_pytorch(self, weights, observations):
        """Returns what each head gives, and the module."""
        torch, module = self.torch, self.new_module()
        weights = {name: torch.tensor(weight) for name, weight in weights.items()}
        for name, tensor in (*module.named_parameters(), *module.named_buffers()):
            if not name.endswith("num_batches_tracked"):
                tensor.data.copy_(weights["features." + name])
        with mock.patch("torch.nn.functional.dropout", lambda x, *_: x):
            features = module(as_seen(torch, observations))
        heads = ("logits/choice", "mean/probe", "value")
        return {h: features @ weights[h + ".weight"] + weights[h + ".bias"] for h in heads}, module

    def probes(self, weights, steps):
        heads, _ = self.in_pytorch(weights, [step["observation"] for step in steps])
        probes = heads["mean/probe"].detach().numpy()
        assert probes.std(0).min() > 0.005
        return probes


@pytest.fixture(scope="module", params=KINDS)
def trained(request, tmp_path_factory, torch):
    return Trained(tmp_path_factory.mktemp(request.param), request.param, torch)


def assert_agree(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4)


def test_it_learns(trained):
    assert trained.greenroom.evaluate("trained", "--episodes=30")["mean_return"] > 9.5


@pytest.mark.parametrize("inference", ["actor", "learner"])
def test_it_acts_as_in_pytorch(trained, inference):
    weights, _, steps = trained.go_on(-12, f"inference={inference}", "ppo.learning_rate=0")
    assert_agree([step["probe"] for step in steps], trained.probes(weights, steps))


def test_its_exports_act_as_in_pytorch(trained):
    _, weights, steps = trained.go_on(-3, "ppo.learning_rate=0")
    expected, greenroom = trained.probes(weights, steps), trained.greenroom
    for name in ("policy.onnx", "policy.safetensors"):
        greenroom.run("export", "run", "--output", name)
    seen = [step["observation"] for step in steps]
    if isinstance(seen[0], dict):
        batch = {key: np.stack([each[key] for each in seen]) for key in seen[0]}
        leaves = {"obs/nodes": batch["nodes"], "obs/edges": batch["edges"].astype("B")}
    else:
        batch = np.stack(seen)
        leaves = {"obs": batch.astype("f") if batch.dtype == np.int64 else batch}

    onnx, onnxruntime = need_onnx()
    onnx.checker.check_model(greenroom.folder / "policy.onnx", full_check=True)
    session = onnxruntime.InferenceSession(greenroom.folder / "policy.onnx")
    assert_agree(session.run(["action/probe"], leaves)[0], expected)

    policy = load_policy(greenroom.folder / "policy.safetensors")
    assert_agree(policy.predict(batch, deterministic=True)[0]["probe"], expected)

    (library,) = Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so*")
    written = subprocess.check_output(
        [
            BINARY.with_name("runtime_driver"),
            greenroom.folder / "policy.safetensors",
            str(len(seen)),
        ],
        input=bytes(len(seen)) + b"".join(leaf.tobytes() for leaf in leaves.values()),
        env={"GREENROOM_ONNXRUNTIME": library},
    )
    assert_agree(np.frombuffer(written, "f")[-expected.size :].reshape(-1, 4), expected)


@pytest.mark.parametrize("threads", [1, 3])
def test_an_update_has_pytorchs_gradients(trained, torch, threads):
    keys = ["epochs=1", "batch_size=1e6", "normalize_advantages=false", "max_grad_norm=0"]
    keys += ["learning_rate=1", "adam_epsilon=1", "entropy_weight=0"]
    before, after, steps = trained.go_on(
        -3, f"learner.threads={threads}", *(f"ppo.{key}" for key in keys)
    )
    heads, module = trained.in_pytorch(before, [step["observation"] for step in steps])
    choices, probes, rewards = (
        torch.tensor(np.array([step[key] for step in steps]))
        for key in ("choice", "probe", "reward")
    )
    log_probs = torch.distributions.Categorical(logits=heads["logits/choice"]).log_prob(choices)
    log_probs = log_probs + torch.distributions.Normal(heads["mean/probe"], np.exp(-3)).log_prob(
        probes
    ).sum(1)
    errors = rewards - heads["value"][:, 0]
    (0.5 * errors.square() - errors.detach() * log_probs).mean().backward()

    learned = [(name, p.grad) for name, p in module.named_parameters() if p.requires_grad]
    largest = max(gradient.abs().max().item() for _, gradient in learned)
    assert largest > 1e-3
    for name, gradient in learned:
        # Adam's first step is g / (|g| + 1), with these keys.
        step = before["features." + name] - after["features." + name]
        np.testing.assert_allclose(
            step / (1 - abs(step)), gradient, atol=2e-4 * largest, err_msg=name
        )


def test_frozen_layers_stay_as_given_and_tied_ones_are_one(trained):
    weights = policy_files.read(trained.greenroom.folder / "trained/policy.safetensors")[1]
    own = {k.removeprefix("features."): v for k, v in weights.items() if k.startswith("features.")}
    module = trained.new_module()
    tensors = dict((*module.named_parameters(), *module.named_buffers()))
    assert own.keys() == {name for name in tensors if not name.endswith("num_batches_tracked")}
    if trained.kind == "Residual":
        for name in ("weight", "bias", "running_mean", "running_var"):
            assert own[f"stem.1.{name}"].tolist() == tensors[f"stem.1.{name}"].tolist()
            assert own[f"block.0.1.{name}"].tolist() != tensors[f"block.0.1.{name}"].tolist()
