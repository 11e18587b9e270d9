"""Runs that learn from tables, the evaluator, and the replay server alone."""

import json
import os
import re
import signal

import grpc
import pytest
from driver import PATIENCE, ROOT, scrape, wait_for

DQN = ("algorithm=dqn", "network.hidden=[32,32]", "envs_per_actor=4")
TABLE = '{table="transitions"}'


def test_dqn_on_two_shards_learns_until_its_evaluator_is_content(greenroom):
    summary = greenroom.train(
        *DQN, "replay.shards=2", "eval.every_steps=1000", "stop.return=150", "stop.steps=3e5"
    )
    assert summary["stop_reason"] == "return"
    assert summary["eval_return"] >= 150
    assert greenroom.evaluate("run", "--checkpoint=best", "--episodes=50")["mean_return"] > 100
    samples_per_insert = summary["updates"] * 64 / (summary["env_steps"] - 1000)
    assert samples_per_insert == pytest.approx(16, abs=8000 / (summary["env_steps"] - 1000))


def test_dqn_values_a_rare_reward_at_its_mean(greenroom):
    """Huber's loss finds the median, and so misjudges every ending that cannot be foreseen too."""
    keys = [*DQN, "env=python:lessons:Lottery", "exploration.kind=uniform", "stop.steps=20_000"]
    greenroom.train(*keys, "--inline")
    assert set(greenroom.evaluate("run", "--episodes=100")["returns"]) == {0, 10}
    greenroom.run("train", "config.yaml", *keys, "--inline", "dqn.huber_delta=1", "run_dir=huber")
    assert set(greenroom.evaluate("huber", "--episodes=100")["returns"]) == {0.5}


def test_sac_learns_with_distributions_and_a_delayed_actor(greenroom):
    greenroom.write_config((ROOT / "configs/halfcheetah-efficient.yaml").read_text())
    small = ["network={hidden: [32], critic_hidden: [32, 32]}", "replay.samples_per_insert=32"]
    greenroom.train("env=python:lessons:Dial", *small, "stop.steps=12_000", "--inline")
    assert greenroom.evaluate("run")["mean_return"] > 0.9


def test_training_outlives_each_role(greenroom):
    process = greenroom.start_training(*DQN, "replay.shards=2", "eval.every_steps=500")

    def shards():
        processes = greenroom.status().get("processes", [])
        return [scrape(p["metrics_url"]) for p in processes if p["role"] == "replay"]

    for role in ("evaluator", "actor", "replay", "learner"):
        wait_for(lambda: len(greenroom.pids()) == 6)
        os.kill(victim := greenroom.pids(role)[0], signal.SIGKILL)
        wait_for(lambda dead=victim: len(pids := greenroom.pids()) == 6 and dead not in pids)
        greenroom.wait_for_progress()
        wait_for(lambda: all(s[f"greenroom_replay_sampled_total{TABLE}"] for s in shards()))
        if role == "evaluator":
            steps = greenroom.status()["env_steps"]
            wait_for(lambda old=steps: greenroom.last_metrics().get("eval_env_steps", 0) > old)
    greenroom.run("stop", "run")
    assert process.wait(PATIENCE) == 0


def test_training_goes_on_while_one_of_two_shards_is_down(greenroom):
    greenroom.start("learner", "config.yaml", *DQN, "replay.shards=2")
    greenroom.start("actor", "--learner", "run")
    first, second = (greenroom.start("replay", "--learner", "run") for _ in range(2))
    wait_for(lambda: len(greenroom.pids("replay")) == 2)
    greenroom.wait_for_progress(actors=1)
    first.kill()
    wait_for(lambda: greenroom.pids("replay") == [second.pid])
    greenroom.wait_for_progress(actors=1)


@pytest.mark.parametrize("mode", [[], ["--inline"]])
def test_the_limiter_does_not_wait_on_items_that_are_still_to_be_made(greenroom, mode):
    early = ("replay.min_size=1", "dqn.n_step=30", "dqn.rollout_steps=1", "stop.steps=600")
    assert greenroom.train(*mode, *DQN, *early)["updates"] > 0


def test_a_slow_warm_up_says_how_far_it_is(greenroom):
    slow = ("env=python:simulators:Counter", "env_args.pause=0.3", "dqn.rollout_steps=1000")
    greenroom.start("train", "config.yaml", "algorithm=dqn", *slow)
    # Chunks that long can only have left on their timer.
    wait_for(lambda: re.search("[1-9].* of 1000 items", greenroom.status().get("waiting_for", "")))


def test_an_inline_run_repeats_and_resumes_with_an_empty_replay(greenroom):
    unsaved = ("algorithm=sac", "env=pendulum", "replay.snapshot_seconds=0")
    first = greenroom.train("--inline", *unsaved, "stop.steps=1500")
    greenroom.run("train", "run/config.yaml", "--inline", "run_dir=again")
    assert greenroom.weights() == greenroom.weights("again")
    greenroom.run("train", "--resume", "run", "--inline", "stop.steps=3000")
    assert greenroom.summary()["updates"] == pytest.approx(2 * first["updates"], rel=0.1)


def test_the_evaluator_has_its_own_arguments_in_any_algorithm(greenroom):
    counter = ("env=python:simulators:Counter", "eval={every_steps: 1, env_args: {reward: 3}}")
    summary = greenroom.train(*counter, "stop.return=10")
    assert (summary["mean_return"], summary["eval_return"]) == (5, 15)


def test_the_replay_server_runs_alone_on_the_documented_config(greenroom):
    page = (ROOT / "docs/replay.md").read_text()
    (greenroom.folder / "tables.yaml").write_text(re.findall(r"```yaml\n(.*?)```", page, re.S)[-1])
    server = greenroom.start("replay", "tables.yaml")
    where = json.loads(wait_for(lambda: re.search(r"\{.*\}\n", server.output()))[0])
    assert scrape(where["metrics_url"])['greenroom_replay_items{table="experience"}'] == 0
    with grpc.insecure_channel(where["address"], [("grpc.enable_http_proxy", 0)]) as channel:
        sample = channel.stream_stream("/greenroom.v1.Replay/Sample")
        assert len(list(sample(iter([b"\x0a\x0aexperience"])))) == 1
        for request, code in [
            (b"\x0a\x01x", grpc.StatusCode.NOT_FOUND),
            (b"\x0a\x0aexperience\x10\xff\xff\xff\xff\x7f", grpc.StatusCode.INVALID_ARGUMENT),
        ]:
            with pytest.raises(grpc.RpcError) as error:
                list(sample(iter([request])))
            assert error.value.code() == code
    server.terminate()
    assert server.wait(PATIENCE) == 0
