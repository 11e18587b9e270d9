"""Search-guided PPO, from the command line."""

import pytest
from driver import ROOT, scrape

CONFIG = """
env: pendulum
algorithm: ppo
actors: 2
envs_per_actor: 2
network: {hidden: [8]}
ppo:
  rollout_steps: 16
  epochs: 2
  search: {start_step: 100, end_step: 300, stretch_steps: 4, simulations: 4, actions: 4}
"""
SLIDER = "env=python:searchable:Slider"


@pytest.fixture(autouse=True)
def config(greenroom):
    greenroom.write_config(CONFIG)


def test_only_the_window_is_searched_and_its_metrics_are_documented(greenroom):
    summary = greenroom.train("--inline", "stop.steps=448", "report_seconds=1e-9")
    lines = greenroom.metrics()
    # The batches begin at steps 0, 64, 128, ...
    window = [False, False, True, True, True, False, False]
    assert ["search_kl" in line for line in lines] == window
    assert ["clip_fraction" not in line for line in lines] == window
    counts = [line.get("search_steps", 0) for line in lines]
    assert counts[1] == 0 < counts[2] < counts[3] < counts[4] == summary["search_steps"]
    assert summary["env_steps"] == 448
    documented = (ROOT / "docs/metrics.md").read_text()
    assert [key for key in lines[2] if f"`{key}`" not in documented] == []


def test_a_run_that_resumes_in_the_window_ends_the_same(greenroom):
    greenroom.run("train", "config.yaml", "--inline", "stop.steps=384", "run_dir=whole")
    assert greenroom.train("--inline", "stop.steps=192")["search_steps"] > 0
    greenroom.run("train", "--resume", "run", "--inline", "stop.steps=384")
    assert greenroom.weights() == greenroom.weights("whole")
    assert greenroom.summary()["search_steps"] == greenroom.summary("whole")["search_steps"]
    assert len(greenroom.evaluate("run", "--episodes=2")["returns"]) == 2


@pytest.mark.parametrize("lag", [0, 1])
def test_the_actors_of_a_cluster_search(greenroom, lag):
    process = greenroom.start_training("ppo.search.end_step=1e12", f"ppo.max_lag={lag}")
    learner = next(one for one in greenroom.status()["processes"] if one["role"] == "learner")
    counted = scrape(learner["metrics_url"])["greenroom_search_steps_total"]
    greenroom.run("stop", "run")
    assert process.wait() == 0, process.output()
    assert greenroom.summary()["search_steps"] >= counted > 0
    assert greenroom.metrics()[-1]["search_filled"] > 0.5


@pytest.mark.parametrize(
    "arguments",
    [
        SLIDER,
        "env=gym:Hopper-v5",
        "env=catch_continuous",
        "previous_action=true previous_reward=true",
    ],
)
def test_searches_whatever_can_save_its_state(greenroom, arguments):
    summary = greenroom.train("--inline", "actors=1", "stop.steps=200", *arguments.split())
    assert summary["search_steps"] > 0
    assert greenroom.metrics()[-1]["search_kl"] > 0


def test_a_crash_in_a_search_costs_no_episode(greenroom):
    arguments = ["--inline", "actors=1", "stop.steps=250", SLIDER]
    result = greenroom.run("train", "config.yaml", *arguments, "env_args.crash=crashed")
    assert "search was cut short" in result.stderr
    assert greenroom.summary()["search_steps"] > 0
    assert greenroom.summary()["mean_length"] == 10


def test_a_search_that_keeps_crashing_ends_the_run(greenroom):
    arguments = ["--inline", "actors=1", "stop.steps=300", SLIDER, "env_args.crash=always"]
    result = greenroom.run("train", "config.yaml", *arguments, status=1)
    assert "search failed 3 times in a row" in result.stderr


@pytest.mark.parametrize(
    ("argument", "reason"),
    [
        ("env=python:searchable:Opaque", "get_state"),
        ("env=cartpole", "ppo.search is for continuous actions"),
        ("inference=learner", "ppo.search needs 'inference: actor'"),
        ("network.lstm=4", "ppo.search cannot be used with network.lstm"),
        ("frame_stack=2", "ppo.search needs a frame_stack of 1"),
        ("ppo.search.end_step=", "set ppo.search.end_step to turn it on"),
        ("ppo.search.end_step=100", "must be above ppo.search.start_step (100)"),
        ("ppo.search.actions=1", "ppo.search.actions must be a whole number from 2"),
    ],
)
def test_check_gives_the_reason(greenroom, argument, reason):
    assert reason in greenroom.run("check", "config.yaml", argument, status=2).stderr
