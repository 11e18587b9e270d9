"""A run folder from someone else runs nothing unasked, and an export gives no text away."""

import shutil

import pytest
from driver import ROOT
from greenroom import ConfigError, Run

PAID = "env=python:awkward:Paid"
SECRETS = ["env_args={pay: 2, api_key: s3cret, more: {paths: [a, 1], deep: true}}"]
USES = [
    ["eval", "run"],
    ["train", "--inline", "--resume", "run"],
    ["check", "run/config.yaml"],
    ["train", "--inline", "run/config.yaml", "run_dir=like"],
]


def train(greenroom, *arguments):
    greenroom.train("--inline", "stop.steps=100", *arguments)


def become_someone_else(greenroom):
    shutil.rmtree(greenroom.folder / "state")


def trap(greenroom):
    """An interpreter that leaves a file if it is run."""
    program = greenroom.folder / "trap"
    program.write_text('#!/bin/sh\ntouch sprung\nexec python "$@"\n')
    program.chmod(0o755)
    return f"python={program}"


@pytest.mark.parametrize("use", USES, ids=" ".join)
def test_a_strangers_code_needs_a_word_once(greenroom, use):
    train(greenroom, PAID, *SECRETS, trap(greenroom))
    become_someone_else(greenroom)
    (greenroom.folder / "sprung").unlink()
    refusal = greenroom.run(*use, status=2).stderr
    for shown in (
        "python:awkward:Paid",
        "simulators/awkward.py",
        "/trap",
        "api_key",
        "--trust-code",
    ):
        assert shown in refusal
    assert "s3cret" not in refusal
    assert not (greenroom.folder / "sprung").exists()
    greenroom.run(*use, "--trust-code")
    greenroom.run("eval", "run")


def test_ones_own_run_needs_none_even_after_a_change(greenroom):
    train(greenroom, PAID)
    assert greenroom.evaluate("run", "env_args.pay=3")["mean_return"] == 3
    greenroom.run("train", "--inline", "--resume", "run", "env_args.pay=4")
    assert greenroom.evaluate("run")["mean_return"] == 4


def test_other_arguments_or_another_file_of_that_name_are_other_code(greenroom):
    train(greenroom, PAID, "env_args.pay=2")
    config = greenroom.run_dir / "config.yaml"
    own = config.read_text()
    config.write_text(own.replace("pay: 2", "pay: 3"))
    greenroom.run("eval", "run", status=2)
    config.write_text(own)
    shutil.copy(ROOT / "tests/simulators/awkward.py", greenroom.folder)
    assert f"{greenroom.folder}/awkward.py" in greenroom.run("eval", "run", status=2).stderr


@pytest.mark.parametrize("env", ["env=gym:CartPole-v1", PAID])
def test_a_plain_task_or_one_that_is_named_gets_the_users_own_interpreter(greenroom, env):
    train(greenroom, env, trap(greenroom))
    become_someone_else(greenroom)
    (greenroom.folder / "sprung").unlink()
    greenroom.evaluate("run", *[env] * (env == PAID))
    assert not (greenroom.folder / "sprung").exists()


def test_a_plain_task_imports_nothing_from_the_working_folder(greenroom):
    train(greenroom, "env=gym:CartPole-v1")
    for name in ("json", "numpy", "gymnasium", "pygame"):
        (greenroom.folder / f"{name}.py").write_text("open('sprung', 'w')")
    greenroom.evaluate("run")
    assert not (greenroom.folder / "sprung").exists()


def test_python_asks_too(greenroom, monkeypatch):
    train(greenroom, PAID)
    become_someone_else(greenroom)
    for name, value in greenroom.environment.items():
        monkeypatch.setenv(name, value)
    run = Run(greenroom.run_dir)
    assert run.config["env"] == "python:awkward:Paid"
    with pytest.raises(ConfigError, match="--trust-code"):
        run.evaluate()
    assert run.evaluate(trust_code=True)["mean_return"] == 1


def test_an_export_keeps_of_text_only_its_key(greenroom):
    train(greenroom, PAID, *SECRETS)
    for name in ("a.onnx", "a.safetensors"):
        greenroom.run("export", "run", "--output", name)
        assert b"s3cret" not in (greenroom.folder / name).read_bytes()
    assert "s3cret" not in greenroom.run("eval", "run/policy.safetensors", status=2).stderr
    asked = greenroom.run("eval", "a.safetensors", PAID, status=2).stderr
    assert "add env_args.api_key=... env_args.more.paths=..." in asked
    given = ["env_args.api_key=s3cret", "env_args.more.paths=[]"]
    assert greenroom.evaluate("a.safetensors", PAID, *given)["mean_return"] == 2

    greenroom.run("export", "run", "--output=all.safetensors", "--keep-text")
    assert greenroom.evaluate("all.safetensors", PAID)["mean_return"] == 2


@pytest.mark.parametrize("role", [["actor", "--learner"], ["learner", "--follow"]])
def test_a_member_with_no_credentials_joins_no_other_machine(greenroom, role):
    """It refuses before it looks the name up."""
    error = greenroom.run(*role, "learner.invalid:7000", "--patience=1", status=2).stderr
    assert "--credentials" in error
    assert "--insecure" in error
