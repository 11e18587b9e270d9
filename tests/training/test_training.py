"""train, resume and eval."""

import json
import os
import pty
import shutil
import signal

import pytest
from driver import ROOT, wait_for

COUNTER = "env=python:simulators:Counter"


@pytest.mark.parametrize(
    "arguments", [["algorithm=ppo"], ["algorithm=ppo", "ppo.max_lag=2"], ["algorithm=impala"]]
)
def test_a_cluster_learns_cartpole(greenroom, arguments):
    # Scheduling makes no two cluster runs alike, so this one trains until it gets there.
    summary = greenroom.train("envs_per_actor=8", "stop.return=300", "stop.steps=2e6", *arguments)
    assert summary["stop_reason"] == "return"
    assert summary["mean_return"] >= 300
    assert summary["discarded_steps"] < summary["env_steps"] / 2
    lag = max(line["policy_lag"] for line in greenroom.metrics())
    assert (lag == 0) == (arguments == ["algorithm=ppo"])


def test_the_first_shipped_config_solves_gymnasiums_cartpole(greenroom):
    greenroom.run("train", ROOT / "configs/cartpole-ppo.yaml", "--inline")
    (run,) = (greenroom.folder / "runs").iterdir()
    result = greenroom.evaluate(run, "env=gym:CartPole-v1", "--episodes", 20)
    assert len(result["returns"]) == 20
    assert result["mean_return"] >= 475


def test_strict_ppo_over_grpc_starts_each_batch_at_ratio_one(greenroom):
    greenroom.train("stop.steps=20000", "ppo.epochs=1", "ppo.batch_size=1e6", "env=pendulum")
    assert max(line["approx_kl"] for line in greenroom.metrics()) < 1e-10


def test_a_python_environment_is_counted_exactly(greenroom):
    summary = greenroom.train(
        *(COUNTER, "env_args.reward=7", "log_info=[won]", "actors=3", "envs_per_actor=1"),
        *("ppo.rollout_steps=12", "ppo.reward_clipping=clamp_one", "stop.steps=150"),
    )
    assert (summary["env_steps"], summary["episodes"], summary["mean_return"]) == (150, 30, 35)
    assert summary["info/won"] == 1
    assert greenroom.evaluate("run")["returns"] == [35] * 10  # Though the environment prints.


def test_discrete_observations_and_scaled_actions_are_learned(greenroom):
    greenroom.train(
        "--inline", "env=python:simulators:Guess", "stop.steps=8000", "ppo.learning_rate=1e-3"
    )
    assert greenroom.evaluate("run", "--episodes", 50)["mean_return"] > -0.5  # Always 5 earns -2.


def test_slow_simulators_that_allow_one_instance_a_process(greenroom):
    summary = greenroom.train(
        *(COUNTER, "env_args={pause: 1, alone: true}", "env_workers=2", "actors=1"),
        *("ppo.rollout_steps=2", "stop.steps=8"),
    )
    assert (summary["env_steps"], summary["discarded_steps"]) == (8, 0)


def test_large_weights_and_batches_need_no_settings(greenroom):
    images = ["env=python:simulators:Pixels", "network={encoder: flatten, hidden: [80]}"]
    summary = greenroom.train(*images, "ppo.epochs=1", "stop.steps=1000")
    assert summary["env_steps"] == 1024
    assert len(greenroom.weights()) > 8e6


@pytest.mark.parametrize("algorithm", ["ppo", "impala"])
def test_inline_runs_repeat_and_resume_bit_for_bit(greenroom, algorithm):
    common = ["--inline", f"algorithm={algorithm}", "actors=3", "envs_per_actor=4"]
    common += ["ppo.chunks_per_batch=2"] if algorithm == "ppo" else ["impala.batch_size=128"]
    greenroom.train(*common, "stop.steps=2000")
    greenroom.run("train", "--resume", "run", "--inline", "stop.steps=5000")
    greenroom.run("train", "run/config.yaml", "--inline", "run_dir=unbroken")
    greenroom.run("train", "run/config.yaml", "--inline", "run_dir=other", "seed=2")
    assert greenroom.weights() == greenroom.weights("unbroken") != greenroom.weights("other")
    for key in ("env_steps", "updates", "episodes", "mean_return"):
        assert greenroom.summary()[key] == greenroom.summary("unbroken")[key]


def test_a_resumed_run_adds_to_its_counts(greenroom):
    first = greenroom.train("stop.steps=3000")
    assert "higher stop.steps" in greenroom.run("train", "--resume", "run").stdout
    assert greenroom.summary()["env_steps"] == first["env_steps"]
    greenroom.run("train", "--resume", "run", "stop.steps=6000", "actors=1")
    second = greenroom.summary()
    assert 6000 <= second["env_steps"] < 6000 + 512
    assert second["train_seconds"] > first["train_seconds"]
    steps = [line["env_steps"] for line in greenroom.metrics()]
    assert steps == sorted(set(steps))
    refusal = greenroom.run("train", "--resume", "run", "network.hidden=[8]", status=2)
    assert "network.hidden" in refusal.stderr
    assert greenroom.status()["state"] == "finished"


def test_stop_seconds(greenroom):
    summary = greenroom.train("stop.seconds=0.5")
    assert summary["stop_reason"] == "seconds"
    assert 0.5 <= summary["train_seconds"] < summary["wall_seconds"]


def test_eval_takes_any_checkpoint_or_a_policy_file_and_changes_nothing(greenroom):
    greenroom.train("--inline", "stop.steps=4000")
    before = greenroom.weights()
    shutil.copy(greenroom.run_dir / "policy.safetensors", greenroom.folder / "copy.safetensors")
    latest = greenroom.evaluate("run")
    assert greenroom.evaluate("copy.safetensors") == latest
    assert greenroom.evaluate("run", "--checkpoint", greenroom.summary()["updates"]) == latest
    for other in (["--checkpoint=0"], ["--checkpoint=best"], ["--seed=1"]):
        assert greenroom.evaluate("run", *other) != latest
    assert greenroom.evaluate("run", "eval.deterministic=false") != latest
    assert "the policy is for" in greenroom.run("eval", "run", "env=pendulum", status=2).stderr
    assert greenroom.weights() == before


def test_a_policy_file_cannot_choose_code_to_run(greenroom):
    greenroom.train("--inline", COUNTER, "stop.steps=1")
    assert f"add {COUNTER}" in greenroom.run("eval", "run/policy.safetensors", status=2).stderr
    assert greenroom.evaluate("run/policy.safetensors", COUNTER)["mean_return"] == 5


def test_a_stored_version_1_run_evaluates_and_resumes(greenroom):
    shutil.copytree(ROOT / "tests/data/run-v1", greenroom.run_dir)
    stored = greenroom.summary()
    expected = json.loads((ROOT / "tests/data/run-v1-eval.json").read_text())
    assert greenroom.evaluate("run")["returns"] == pytest.approx(expected["returns"], rel=1e-3)
    assert len(greenroom.evaluate("run", "--checkpoint=best")["returns"]) == 10
    greenroom.run("train", "--resume", "run", "--inline", f"stop.steps={stored['env_steps'] + 1}")
    assert 0 < greenroom.summary()["env_steps"] - stored["env_steps"] <= 256
    assert greenroom.summary()["updates"] > stored["updates"]


def test_progress_redraws_on_a_terminal_and_is_plain_elsewhere(greenroom):
    greenroom.environment["TERM"] = "xterm"
    ours, theirs = pty.openpty()
    process = greenroom.start("train", "config.yaml", "stop.steps=1e9", stdout=theirs)
    os.close(theirs)
    shown = b""
    while not all(word in shown for word in (b"steps/s", b"return", b"left\x1b[K\r")):
        shown += os.read(ours, 4096)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 0
    os.close(ours)

    process = greenroom.start("train", "--resume", "run")
    wait_for(lambda: "steps/s" in process.output())
    assert "\x1b" not in process.output()
