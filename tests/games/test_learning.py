"""Small games with known answers are learned. Inline, each run is the same every time."""

import pytest
from greenroom import load_policy

PPO = "ppo={rollout_steps: 16, epochs: 4, learning_rate: 3e-3, entropy_weight: 0.2}"
FEW = "replay.min_size=200 exploration.random_steps=200 eval.every_steps=0"
ALGORITHMS = {
    "ppo": [PPO, "stop.steps=12_000"],
    "impala": [
        "impala={rollout_steps: 8, learning_rate: 3e-3, entropy_weight: 0.2}",
        "stop.steps=30_000",
    ],
    "pqn": ["pqn.rollout_steps=8", "exploration.epsilon.steps=8000", "stop.steps=12_000"],
    "dqn": [*FEW.split(), "stop.steps=8000"],
}


def train(greenroom, algorithm, *keys):
    common = ["--inline", f"algorithm={algorithm}", "network={hidden: [64], activation: relu}"]
    return greenroom.train(*common, *ALGORITHMS[algorithm], *keys)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_with_only_an_algorithm_the_first_player_learns_to_win(greenroom, algorithm):
    train(greenroom, algorithm)
    played = greenroom.evaluate("run", "--episodes=100")
    assert played["against"] == "random"
    assert played["sides"]["a"] == {"wins": 50, "draws": 0, "losses": 0}
    # B wins if A errs and leaves it 4. From 3 it is lost, and either move is as good.
    second = load_policy(greenroom.run_dir, agent="b")
    assert second.predict({"left": 4, "action_mask": [1, 1]}, deterministic=True)[0] == 0


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_agents_that_share_a_policy_tell_themselves_apart(greenroom, algorithm):
    summary = train(greenroom, algorithm, "env=python:games:Roles")
    assert {"return/twin", "return/other"} <= summary.keys()
    played = greenroom.evaluate("run", "--episodes=30")
    assert (played["return/twin"], played["return/other"]) == (1, 1)
    assert "against" not in played


def test_sac_learns_each_agents_continuous_answer(greenroom):
    keys = ["env=python:games:Roles", "env_args.continuous=true", "algorithm=sac", *FEW.split()]
    keys += ["network.hidden=[32, 32]", "sac.batch_size=64", "replay.samples_per_insert=32"]
    greenroom.train("--inline", *keys, "stop.steps=9000")
    played = greenroom.evaluate("run", "--episodes=30")
    assert min(played["return/twin"], played["return/other"]) > 0.7


def test_a_speaker_and_a_listener_agree_on_words(greenroom):
    keys = ["env=python:games:Signal", "ppo.entropy_weight=0.05", "stop.steps=40_000"]
    train(greenroom, "ppo", *keys)
    assert greenroom.evaluate("run", "--episodes=30")["mean_return"] == 1


@pytest.mark.parametrize(
    ("algorithm", "memory"),
    [("ppo", "network.lstm=16"), ("ppo", "frame_stack=2"), ("dqn", "frame_stack=2")],
)
def test_an_agent_remembers_its_own_last_turn(greenroom, algorithm, memory):
    train(greenroom, algorithm, "env=python:games:Secrets", memory)
    assert greenroom.evaluate("run", "--episodes=40")["mean_return"] == 1


def test_so_does_r2d2s(greenroom):
    keys = ["env=python:games:Secrets", "algorithm=r2d2", "network={hidden: [16], lstm: 16}"]
    greenroom.train("--inline", *keys, "eval.every_steps=0", "stop.steps=20_000")
    assert greenroom.evaluate("run", "--episodes=40")["mean_return"] == 1


@pytest.mark.parametrize("keys", ["", "env_args.has_state=true", "network.lstm=8"])
def test_a_central_critic_sees_what_its_agent_cannot(greenroom, keys):
    fits = {}
    for critic in ("own", "central"):
        blind = ["env=python:games:Blind", "agents.policies={a: a, b: b}", *keys.split()]
        train(greenroom, "ppo", *blind, f"agents.critic={critic}", "stop.steps=4000")
        fits[critic] = greenroom.metrics()[-1]["a/explained_variance"]
        assert load_policy(greenroom.run_dir, agent="a").predict([0])[0] in (0, 1)
        greenroom.run_dir.rename(greenroom.folder / critic)
    assert fits["own"] < 0.1 < 0.7 < fits["central"]


@pytest.mark.parametrize("algorithm", ["ppo", "dqn"])
def test_a_policy_whose_agent_never_comes_holds_no_other_up(greenroom, algorithm):
    train(greenroom, algorithm, "env=python:games:Absent")
    assert greenroom.evaluate("run", "--episodes=30")["return/twin"] == 1


def test_self_play_finds_a_mixed_equilibrium(greenroom):
    keys = ["env=python:games:Pennies", "envs_per_actor=32", "eval.every_steps=0"]
    keys += ["self_play={pool: 4, latest: 0.9, average_steps: 100_000}"]
    keys += ["ppo={entropy_weight: 0.15, learning_rate: 1e-3, epochs: 1}"]
    train(greenroom, "ppo", *keys, "stop.steps=200_000")
    for agent in "ab":
        chances = load_policy(greenroom.run_dir, agent=agent).probabilities([0])
        assert chances[0] == pytest.approx(0.4, abs=0.07)
