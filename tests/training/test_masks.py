"""Action masks, from wherever an environment gives them."""

import pytest

DOORS = "env=python:masked:doors"
PPO = ["ppo={rollout_steps: 32, epochs: 2, learning_rate: 0.03}", "network.hidden=[]"]
TABLE = ["replay.min_size=50", "exploration.random_steps=200", "eval.every_steps=500"]
DQN = ["algorithm=dqn", "network.hidden=[16]", "dqn={gamma: 0.5, learning_rate: 0.005}", *TABLE]
R2D2 = [
    "algorithm=r2d2",
    "network={hidden: [], lstm: 8}",
    "r2d2={gamma: 0.5, n_step: 1, sequence_length: 4, burn_in: 1, learning_rate: 0.01}",
    *TABLE,
]


@pytest.mark.parametrize(
    ("source", "arguments"),
    [
        ("info", ["--inline", *PPO]),
        ("method", ["--inline", *PPO, "env_args.hands=2", "frame_stack=2"]),
        ("dict", ["algorithm=impala", "impala.learning_rate=0.03", "network.hidden=[]"]),
        ("info", ["--inline", "algorithm=a3c", "a3c.learning_rate=0.03", "network.lstm=4"]),
        ("method", DQN),
        ("info", ["--inline", *DQN, "dqn.atoms=21", "frame_stack=2"]),
        ("dict", ["--inline", *R2D2]),
    ],
)
def test_the_best_open_door_is_learned_and_no_locked_one_is_tried(greenroom, source, arguments):
    greenroom.train(DOORS, f"env_args.source={source}", *arguments, "stop.steps=4000")
    # Choosing at random among the open doors earns about -3.
    assert greenroom.evaluate("run", "--episodes=100")["mean_return"] > -1
    greenroom.evaluate("run", "--episodes=100", "eval.deterministic=false")
    assert not (greenroom.folder / "took-a-masked-action").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("env_args.fault=empty", "allows no action, and its episode has not ended"),
        ("env_args.fault=empty env_args.hands=2", "allows no action"),
        ("env_args.fault=size", "the action mask has 3 flags for 4 choices"),
    ],
)
def test_a_bad_mask_ends_the_run(greenroom, arguments, cause):
    result = greenroom.run("train", "config.yaml", "--inline", DOORS, *arguments.split(), status=1)
    assert cause in result.stderr


def test_a_run_that_began_without_masks_goes_on_without_them(greenroom):
    greenroom.train("env=gym:Taxi-v3", "action_masks=false", "stop.steps=1")
    config = greenroom.run_dir / "config.yaml"
    config.write_text(config.read_text().replace("action_masks: false\n", ""))
    assert "action_mask" in greenroom.run("check", config).stdout.partition("# Spaces")[2]
    greenroom.run("train", "--resume", "run", "stop.steps=1000")
    assert len(greenroom.evaluate("run/policy.safetensors")["returns"]) == 10
