"""`env_args` reach the factory as YAML means them, by every road."""

import json
import math

from awkward import ARGUMENTS
from greenroom import resume, train

ENV = "env=python:awkward:Arguments"
CONFIG = """
env: python:awkward:Arguments
algorithm: ppo
actors: 1
envs_per_actor: 2
env_args:
  limit: .inf
  code: "007"
  pay: {1: 5, "1": -.inf, 2.5: [.nan, ".inf", {-3: 0x1F}], false: 18446744073709551616, on: 1e-5}
"""


def test_in_a_run_its_resume_its_evaluation_and_its_export(greenroom):
    greenroom.write_config(CONFIG)
    greenroom.train("stop.steps=1")
    greenroom.run("train", "--resume", "run", "--inline", "stop.steps=1000")
    assert not list(greenroom.run_dir.glob("checkpoints/best-until-*"))
    greenroom.evaluate("run")
    assert "'1': -inf" in greenroom.run("eval", "run", "env_args.code=7", status=2).stderr
    greenroom.run("export", "run", "--output=a.safetensors")
    asked = greenroom.run("eval", "a.safetensors", ENV, status=2).stderr
    assert "add env_args.code=... env_args.pay.2.5=...\n" in asked


def test_in_the_json_that_a_launcher_sends(greenroom):
    greenroom.write_config(CONFIG)
    resolved = greenroom.run("check", "config.yaml", "--config-only", "--json").stdout
    (greenroom.folder / "config.json").write_text(json.dumps(json.loads(resolved), allow_nan=False))
    greenroom.run("check", "config.json")


def test_from_python(greenroom, monkeypatch):
    monkeypatch.chdir(greenroom.folder)
    for name, value in greenroom.environment.items():
        monkeypatch.setenv(name, value)
    config = {"env": "python:awkward:Arguments", "algorithm": "ppo", "env_args": ARGUMENTS}
    run = train(config, actors=1, envs_per_actor=2, stop={"steps": 1}, inline=True)
    assert repr(run.config["env_args"]) == repr(ARGUMENTS)
    resume(run, env_args=ARGUMENTS, stop={"steps": 1000}, inline=True)
    run.evaluate(**{"env_args.limit": math.inf, "env_args.pay": ARGUMENTS["pay"]})
