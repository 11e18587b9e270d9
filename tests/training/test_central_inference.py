"""Runs with `inference: learner`."""

import signal

from driver import PATIENCE, ROOT, scrape, wait_for

CENTRAL = "inference=learner"


def train_shipped(greenroom, name, *arguments):
    greenroom.write_config((ROOT / "configs" / name).read_text())
    return greenroom.train(CENTRAL, *arguments)


def learner_metrics(greenroom):
    return scrape(greenroom.status()["dashboard_url"] + "/metrics")


def test_it_learns_cartpole(greenroom):
    summary = train_shipped(greenroom, "cartpole-ppo.yaml", "stop.return=400")
    assert summary["stop_reason"] == "return"


def test_it_learns_what_only_a_memory_can(greenroom):
    train_shipped(greenroom, "recall-ppo.yaml")
    assert greenroom.evaluate("run", "--episodes=100")["mean_return"] > 0.9


def test_strict_ppo_starts_each_batch_from_the_policy_that_acted(greenroom):
    one_step = "ppo={epochs: 1, batch_size: 10000, rollout_steps: 16, learning_rate: 0.01}"
    summary = greenroom.train(
        CENTRAL, one_step, "network.lstm=8", "frame_stack=2", "stop.steps=1000"
    )
    assert summary["discarded_steps"] == 0
    assert {line["policy_lag"] for line in greenroom.metrics()} == {0}
    assert max(line["approx_kl"] for line in greenroom.metrics()) < 1e-10


def test_masks_hold_and_an_evaluator_still_gets_weights(greenroom):
    summary = greenroom.train(
        CENTRAL,
        "env=python:masked:doors",
        "env_args.source=info",
        "algorithm=dqn",
        "network.hidden=[16]",
        "replay.min_size=50",
        "exploration.random_steps=100",
        "eval.every_steps=200",
        "stop.return=-1000",
    )
    assert summary["eval_return"] > -1000
    assert not (greenroom.folder / "took-a-masked-action").exists()


def test_a_lost_actor_frees_its_slot_and_a_new_learner_is_rejoined(greenroom):
    # A batch that waited for the dead actor would stall the run.
    patient = [CENTRAL, "learner.inference_wait_seconds=60", "ppo={rollout_steps: 8, epochs: 1}"]
    actors = [greenroom.start("actor", "--learner", "run") for _ in range(2)]
    replay = greenroom.start("replay", "--learner", "run")
    learner = greenroom.start("learner", "config.yaml", *patient)
    greenroom.wait_for_progress()
    wait_for(lambda: learner_metrics(greenroom)["greenroom_inference_slots"] == 2)

    actors[0].kill()
    greenroom.wait_for_progress(actors=1)
    wait_for(lambda: learner_metrics(greenroom)["greenroom_inference_slots"] == 1)
    metrics = learner_metrics(greenroom)
    assert metrics['greenroom_inference_batches_total{reason="overdue"}'] == 0
    documented = (ROOT / "docs/metrics.md").read_text()
    assert [name for name in metrics if name.partition("{")[0] not in documented] == []

    learner.kill()
    learner.wait()
    learner = greenroom.start("learner", "config.yaml", *patient)
    greenroom.wait_for_progress(actors=1)
    greenroom.run("stop", "run")
    assert [process.wait(PATIENCE) for process in (learner, replay, actors[1])] == [0, 0, 0]


def test_under_tls_a_frozen_actor_holds_up_neither_the_others_nor_the_end(greenroom):
    greenroom.run("credentials", "ours")
    secured = "--credentials=ours"
    frozen, *others = [
        greenroom.start(role, "--learner", "run", secured) for role in ("actor", "actor", "replay")
    ]
    small = "impala={rollout_steps: 8, batch_size: 16}"
    learner = greenroom.start("learner", "config.yaml", CENTRAL, "algorithm=impala", small, secured)
    greenroom.wait_for_progress()
    frozen.send_signal(signal.SIGSTOP)
    before = greenroom.updates()
    wait_for(lambda: greenroom.updates() > before + 50)
    greenroom.run("stop", "run")
    assert [process.wait(PATIENCE) for process in (learner, *others)] == [0, 0, 0]
    frozen.kill()


def test_an_inline_run_refuses_it_before_it_writes(greenroom):
    refusal = greenroom.run("train", "config.yaml", "--inline", CENTRAL, status=2)
    assert "add inference=actor" in refusal.stderr
    assert not greenroom.run_dir.exists()
