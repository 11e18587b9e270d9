"""`eval --record`, as Minari reads it."""

import gymnasium
import numpy as np
import pytest


def record(greenroom, *keys):
    greenroom.train("--inline", "stop.steps=1", *keys)
    return greenroom.evaluate("run", "--episodes=5", "--record=my/own-v0")


@pytest.mark.parametrize(
    "keys",
    [
        "env=cartpole frame_stack=3 previous_action=true",
        "env=gym:Pendulum-v1",
        "env=catch",
        "env=python:simulators:Workshop",
        "env=python:masked:doors",
        "env=python:tasks:Secret network.ignore=[hidden]",
    ],
)
def test_minari_opens_what_was_played_and_it_can_be_cloned(greenroom, minari, keys):
    played = record(greenroom, *keys.split())
    dataset = minari.load_dataset("my/own-v0")
    returns = sorted(episode.rewards.sum() for episode in dataset)
    assert returns == pytest.approx(sorted(played["returns"]), rel=1e-4)
    assert all(episode.terminations[-1] or episode.truncations[-1] for episode in dataset)
    clone = ["algorithm=bc", "demonstrations=minari:my/own-v0", "stop.updates=1", "run_dir=clone"]
    greenroom.run("train", *clone, *keys.split(), "--inline")
    assert greenroom.summary("clone")["updates"] > 0


def test_it_holds_the_environments_own_observations_and_actions(greenroom, minari):
    record(greenroom, "env=gym:Pendulum-v1", "algorithm=sac", "frame_stack=2")
    dataset = minari.load_dataset("my/own-v0")
    env = dataset.recover_environment()
    assert dataset.action_space == gymnasium.spaces.Box(-2, 2, (1,))
    episode = dataset[3]
    assert (episode.truncations[-1], episode.terminations.any()) == (True, False)
    env.reset()
    for seen, action, after in zip(
        episode.observations, episode.actions, episode.observations[1:], strict=False
    ):
        env.unwrapped.state = np.array([np.arctan2(seen[1], seen[0]), seen[2]])
        assert env.step(action)[0] == pytest.approx(after, abs=1e-5)


def test_a_dataset_is_never_overwritten_and_a_bad_name_leaves_nothing(greenroom, minari):
    record(greenroom)
    before = sorted(greenroom.folder.glob("datasets/**/*"))
    assert "exists" in greenroom.run("eval", "run", "--record=my/own-v0", status=2).stderr
    for name in ("own", "../own-v0"):
        assert "NAME-vNUMBER" in greenroom.run("eval", "run", f"--record={name}", status=2).stderr
    assert sorted(greenroom.folder.glob("datasets/**/*")) == before
    assert len(minari.load_dataset("my/own-v0")) == 5
