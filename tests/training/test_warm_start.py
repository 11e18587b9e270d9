"""init_from."""

import pytest

RUNS = {
    "ppo": ["stop.steps=2000"],
    "dqn": ["algorithm=dqn", "dqn.atoms=11", "network.hidden=[16]", "stop.steps=2000"],
    "td3": ["algorithm=td3", "env=pendulum", "network.hidden=[16]", "stop.steps=1500"],
}


@pytest.mark.parametrize("source", ["source", "source/policy.safetensors"])
@pytest.mark.parametrize("algorithm", RUNS)
def test_a_run_scores_its_sources_return_before_its_first_update(greenroom, algorithm, source):
    greenroom.run("train", "config.yaml", "--inline", *RUNS[algorithm], "run_dir=source")
    arguments = [*RUNS[algorithm], "seed=2", "stop.steps=1", f"init_from={source}"]
    warnings = greenroom.run("train", "config.yaml", "--inline", *arguments).stderr
    assert greenroom.evaluate("run", "--checkpoint=0") == greenroom.evaluate("source")
    # A policy file has no critic, unless the critic is the policy.
    assert ("is not in the source" in warnings) == ("/" in source and algorithm != "dqn")


@pytest.mark.parametrize("source", ["source", "source/policy.safetensors"])
def test_the_first_batch_does_not_sweep_the_normaliser_away(greenroom, source):
    greenroom.run("train", "config.yaml", "--inline", "stop.steps=8000", "run_dir=source")
    frozen = ["algorithm=impala", "impala={learning_rate: 0, rollout_steps: 2}", "stop.steps=1"]
    assert greenroom.train(*frozen, f"init_from={source}")["updates"] == 1
    before, after = (greenroom.evaluate(run, "--episodes=50") for run in ("source", "run"))
    assert after["mean_return"] == pytest.approx(before["mean_return"], rel=0.05)


def test_what_does_not_match_is_listed_and_a_resume_needs_no_source(greenroom):
    greenroom.run("train", "config.yaml", "--inline", "stop.steps=1", "run_dir=source")
    wider = ["init_from=source", "network.hidden=[64,32]", "stop.steps=1"]
    warnings = greenroom.run("train", "config.yaml", *wider).stderr
    assert "actor.1.weight is float32[64, 32] here and float32[64, 64] there" in warnings
    assert "actor.0.weight" not in warnings
    (greenroom.folder / "source").rename(greenroom.folder / "moved")
    greenroom.run("train", "--resume", "run", "stop.steps=1000")
    for command in ("check", "train", "learner"):
        refusal = greenroom.run(command, "config.yaml", "init_from=source", "run_dir=new", status=2)
        assert "init_from: cannot open source" in refusal.stderr
    assert not (greenroom.folder / "new").exists()
