"""Wrappers that keep running statistics, and those that count an episode's return."""

import json
import subprocess

import numpy as np
import pytest
import wrapped
from driver import BINARY
from greenroom import Run, load_policy

QUICK = ["actors=1", "envs_per_actor=4", "ppo={rollout_steps: 64, learning_rate: 0.003}"]
NORMALISED = ["env=python:wrapped:normalised", "log_info=[count, mean]"]


def statistics(greenroom, file="run/policy.safetensors"):
    data = (greenroom.folder / file).read_bytes()
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    return json.loads(header["__metadata__"]["wrapper_statistics"])


@pytest.mark.parametrize("factory", ["normalised", "normalised_members", "normalised_vector"])
def test_an_evaluation_has_the_statistics_of_training(greenroom, factory):
    """A new normaliser shows its first observation as about 0, whichever it is."""
    evaluated = "eval={every_steps: 2500, episodes: 4}"
    arguments = [f"env=python:wrapped:{factory}", "stop.steps=3000", evaluated]
    assert greenroom.train("--inline", *QUICK, *arguments)["eval_return"] == 1
    assert greenroom.evaluate("run", "--episodes=8", "envs_per_actor=8")["mean_return"] == 1


@pytest.mark.parametrize("factory", ["normalised", "normalised_members"])
def test_load_policy_freezes_them_in_the_callers_wrappers_or_refuses(greenroom, factory):
    greenroom.train("--inline", *QUICK, f"env=python:wrapped:{factory}", "stop.steps=3000")
    run = Run(greenroom.folder / "run")
    with pytest.raises(ValueError, match=r"obs_rms\).*pass env="):
        load_policy(run.path)
    with pytest.raises(ValueError, match=r"no wrapper with .*obs_rms"):
        run.policy(env=wrapped.Shifted())
    kept = run.policy(normalized=True).wrapper_statistics
    assert kept == statistics(greenroom)
    (mean,) = (each["mean"] for name, each in kept.items() if "obs" in name)

    for seed in range(8):
        policy = load_policy(run.path, env=(env := wrapped.normalised()))
        action, _ = policy.predict(env.reset(seed=seed)[0], deterministic=True)
        env.step(action)
        assert env.get_wrapper_attr("episode_returns") == 1
        assert env.get_wrapper_attr("obs_rms").mean == pytest.approx(mean, abs=1e-5)
    for vector in (wrapped.normalised_members(2), wrapped.normalised_vector(2)):
        run.policy(env=vector)
        assert np.abs(vector.reset(seed=0)[0]) == pytest.approx(1, abs=0.3)
        vector.close()


def test_load_policy_needs_no_statistics_of_rewards(greenroom):
    greenroom.train("--inline", *QUICK, "env=python:wrapped:scaled_rewards", "stop.steps=500")
    assert list(load_policy(greenroom.folder / "run").wrapper_statistics) == ["return_rms"]
    greenroom.run("export", "run", "--output=a.onnx")


def test_onnx_and_the_library_refuse_until_told_that_they_will_be_applied(greenroom):
    def load(file):
        program = [BINARY.with_name("runtime_driver"), greenroom.folder / file, "1"]
        return subprocess.run(program, input="", capture_output=True, text=True)

    greenroom.train("--inline", *QUICK, *NORMALISED, "stop.steps=500")
    assert "(obs_rms)" in greenroom.run("export", "run", "--output=a.onnx", status=2).stderr
    assert not (greenroom.folder / "a.onnx").exists()
    assert "--normalized" in load("run/policy.safetensors").stderr
    for file in ("a.onnx", "a.safetensors"):
        greenroom.run("export", "run", "--output", file, "--normalized")
    assert load("a.safetensors").returncode == 0


def test_statistics_that_a_policy_cannot_keep_are_refused(greenroom):
    screen = "env=python:wrapped:normalised_screen"
    assert "over 400,000 numbers" in greenroom.run("check", "config.yaml", screen, status=2).stderr


def test_an_evaluation_leaves_them_as_they_are_even_in_a_new_worker(greenroom):
    greenroom.train("--inline", *QUICK, *NORMALISED, "stop.steps=500", "previous_action=true")
    greenroom.run("export", "run", "--output=a.safetensors")
    kept = statistics(greenroom, "a.safetensors")
    assert sorted(kept) == ["obs_rms", "return_rms"]
    (mean,) = kept["obs_rms"]["mean"]
    assert 100.4 < mean < 100.6
    (greenroom.folder / "crash").touch()
    played = greenroom.evaluate("a.safetensors", NORMALISED[0], "--episodes=50")
    assert not (greenroom.folder / "crash").exists()
    assert played["info/mean"] == pytest.approx(mean, abs=1e-5)


@pytest.mark.parametrize("where", ["--inline", "inference=actor", "inference=learner"])
def test_a_resume_and_a_warm_start_go_on_from_them(greenroom, where):
    greenroom.train(where, *QUICK, *NORMALISED, "stop.steps=2000")
    count = statistics(greenroom)["obs_rms"]["count"]
    assert count > 500  # One batch brings under 100.
    steps = greenroom.summary()["env_steps"]
    greenroom.run("train", "--resume", "run", where, f"stop.steps={steps + 1}")
    assert count < greenroom.summary()["info/count"] < count + 100
    warm = [*QUICK, *NORMALISED, "init_from=run/policy.safetensors", "run_dir=b", "stop.steps=1"]
    greenroom.run("train", "config.yaml", where, *warm)
    assert greenroom.summary("b")["info/count"] > count


@pytest.mark.parametrize(
    ("form", "limit", "length"),
    [
        ("plain", 100, 6),
        ("plain", 4, 4),
        ("lives", 100, 6),
        ("ended", 100, 2),
        ("members NextStep", 4, 4),
        ("members SameStep", 100, 6),
        ("around NextStep", 100, 6),
        ("around SameStep", 100, 6),
        ("around Disabled", 4, 4),
    ],
)
def test_the_return_that_a_recorder_counts_is_reported(greenroom, form, limit, length):
    arguments = ["env=python:wrapped:salary", f"env_args.form={form}", f"max_episode_steps={limit}"]
    summary = greenroom.train("--inline", *QUICK, *arguments, "stop.steps=1")
    assert (summary["mean_return"], summary["mean_length"]) == (5 * length, length)
    assert greenroom.evaluate("run")["returns"] == [5 * length] * 10
