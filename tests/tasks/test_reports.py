import pytest
from driver import wait_for


def test_numbers_are_summed_over_each_episode(greenroom):
    keys = ["log_info=[terms.step]", "log_info_sum=[terms.step, once, never]", "stop.steps=200"]
    assert "no step's info held 'never'" in greenroom.run("check", "config.yaml", *keys).stderr
    for found in (greenroom.train(*keys), greenroom.evaluate("run")):
        numbers = {key: value for key, value in found.items() if key.startswith("info")}
        assert numbers == {"info/terms.step": 3, "info_sum/terms.step": 6, "info_sum/once": 5}


def test_the_shortest_run_has_a_curve_and_a_long_one_no_flood(greenroom):
    greenroom.train("env=cartpole", "report_seconds=1000", "stop.steps=50_000", "--inline")
    assert 30 <= len(greenroom.metrics()) <= 70


@pytest.mark.parametrize("more", [[], ["--inline"]], ids=str)
def test_a_slow_simulator_shows_its_steps_before_its_first_chunk(greenroom, more):
    keys = ["env_args.pause=0.02", "ppo.rollout_steps=100_000"]
    training = greenroom.start("train", "config.yaml", *keys, *more)
    wait_for(lambda: greenroom.status().get("steps_taken"))
    assert greenroom.status()["env_steps"] == 0
    wait_for(lambda: any(line[0] in "123456789" for line in training.output().splitlines() if line))
