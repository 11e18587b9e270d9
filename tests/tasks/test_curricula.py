import json
import os
import shutil
import signal

import pytest
from driver import ROOT, wait_for

STAGES = "curriculum=[{reset_options: {pay: 7}, until: {steps: 600}}]"
LOCK = """
env: python:lock:Lock
algorithm: ppo
log_info: [success]
ppo: {rollout_steps: 32, epochs: 4, learning_rate: 5e-4, entropy_weight: 0.02}
eval: {every_steps: 5000, episodes: 2}
stop: {steps: 150_000, return: 1}
"""


def test_a_lock_is_learned_only_by_stages_and_across_a_killed_learner_and_a_new_actor(greenroom):
    shutil.copy(ROOT / "examples/lock.py", greenroom.folder)
    greenroom.write_config(LOCK)
    greenroom.run("train", "config.yaml", "--inline", "run_dir=plain")
    assert greenroom.summary("plain")["eval_return"] == 0

    stages = [{"reset_options": {"digits": n}, "until": {"success": 0.8}} for n in range(1, 12)]
    stages.insert(5, {"reset_options": {"digits": 5}, "until": {"steps": 1e15}})
    training = greenroom.start(
        "train", "config.yaml", f"curriculum={json.dumps(stages)}", "stop.steps=1e9"
    )
    wait_for(lambda: greenroom.last_metrics().get("stage") == 6)
    greenroom.run("set", "run", "ppo.learning_rate=0")  # So that a slow machine does not overtrain.
    os.kill(greenroom.pids("learner")[0], signal.SIGKILL)
    wait_for(lambda: greenroom.last_metrics().get("incarnation") == 2)
    greenroom.run("scale", "run", 2)
    wait_for(lambda: (line := greenroom.last_metrics())["actors"] == 2 and "mean_length" in line)
    greenroom.run("stop", "run")
    assert training.wait() == 0
    later = [line for line in greenroom.metrics() if line["incarnation"] == 2]
    assert {line["stage"] for line in later} == {6}
    assert max(line.get("mean_length", 0) for line in later) <= 5

    stages[5]["until"] = {"success": 0.8}
    limit = greenroom.summary()["env_steps"] + 500_000
    keys = [f"curriculum={json.dumps(stages)}", f"stop.steps={limit}", "ppo.learning_rate=5e-4"]
    greenroom.run("train", "--resume", "run", *keys)
    assert greenroom.summary()["stop_reason"] == "return"
    assert greenroom.evaluate("run", "--checkpoint=best")["lengths"] == [12] * 10


@pytest.mark.parametrize("more", [[], ["--inline"], ["inference=learner"]], ids=str)
def test_an_easy_stage_is_never_the_best_and_stops_nothing(greenroom, more):
    summary = greenroom.train("reset_options.pay=1", STAGES, "stop.return=3", *more)
    assert (summary["stop_reason"], summary["stage"], summary["mean_return"]) == ("return", 2, 3)
    returns = {(line["stage"], line.get("mean_return")) for line in greenroom.metrics()}
    assert returns - {(2, None)} == {(1, 21), (2, 3)}


def test_evaluation_plays_the_real_task_with_its_own_amendments(greenroom):
    keys = ["reset_options.pay=1", STAGES, "eval.every_steps=100", "stop.steps=500", "--inline"]
    summary = greenroom.train(*keys, "eval.reset_options.pay=2")
    assert (summary["mean_return"], summary["eval_return"]) == (21, 6)
    assert greenroom.evaluate("run")["mean_return"] == 6
    assert greenroom.evaluate("run", "reset_options.pay=4")["mean_return"] == 12
    assert greenroom.evaluate("run/policy.safetensors", "--trust-code")["mean_return"] == 3


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
@pytest.mark.parametrize("kind", ["SyncVectorEnv", "AsyncVectorEnv"])
def test_every_episode_of_a_vector_has_its_options_and_its_sums(greenroom, kind, mode):
    env = ["env=python:tasks:echoes", f"env_args={{kind: {kind}, mode: {mode}, log: resets}}"]
    keys = ["reset_options.pay=1", STAGES, "log_info_sum=[terms.step, once]", "stop.steps=1200"]
    summary = greenroom.train(*env, *keys, "--inline")
    returns = {(line["stage"], line.get("mean_return")) for line in greenroom.metrics()}
    assert returns - {(2, None)} == {(1, 21), (2, 3)}
    assert (summary["info_sum/terms.step"], summary["info_sum/once"]) == (6, 5)
    # There, a member in another process resets itself before it can be told anything.
    if (kind, mode) != ("AsyncVectorEnv", "SameStep"):
        resets = set((greenroom.folder / "resets").read_text().splitlines())
        assert resets == {'{"pay": 7}', '{"pay": 1}'}


def test_a_game_has_stages_sums_and_ignored_leaves(greenroom):
    keys = ["env=python:tasks:EchoGame", "network.ignore=[note]", "log_info_sum=[pay]"]
    summary = greenroom.train(*keys, "reset_options.pay=2", STAGES, "stop.steps=2000", "--inline")
    assert greenroom.metrics()[0]["mean_return"] == 3 * 1.5 * 7
    assert summary["mean_return"] == summary["info_sum/pay"] == 3 * 1.5 * 2


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (["curriculum=[{until: {sucess: 1}}]", "log_info=[success]"], "did you mean 'success'"),
        (["curriculum=[{reset_options: {pay: 1}}]"], "stage 1: it needs an end"),
        (["curriculum=[{until: {steps: 0}}]"], "until.steps must be from 1"),
        (["curriculum=[{until: {return: high}}]"], "until.return must be a number"),
        (["curriculum=[{reset_option: {}, until: {steps: 1}}]"], "did you mean 'reset_options'"),
        (["curriculum=[{until: {return: 1, pay: 1}}]", "log_info=[pay]"], "one figure"),
        ([STAGES.replace("7", "much")], "curriculum, stage 1: "),
        (["eval.reset_options.pay=much"], "eval.reset_options: "),
        (["env=cartpole", STAGES], "cartpole takes none"),
        (["env=python:tasks:closed_vector", STAGES], "resets its members by itself"),
    ],
)
def test_a_mistake_is_named_before_the_run_begins(greenroom, keys, message):
    assert message in greenroom.run("train", "config.yaml", *keys, status=2).stderr
    assert not greenroom.run_dir.exists()
