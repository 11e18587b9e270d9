"""Trains from recorded CartPole episodes, as a user's script would: clone.py SETTINGS_AS_JSON."""

import json
import sys
from typing import Any

import greenroom
import gymnasium


def record(seed: int) -> dict[str, list[Any]]:
    """The cart is pushed the way that the pole falls."""
    env = gymnasium.make("CartPole-v1")
    seen = [env.reset(seed=seed)[0]]
    actions, rewards, endings, cut = [], [], [False], False
    while not (endings[-1] or cut):
        actions.append(int(seen[-1][2:].sum() > 0))
        observation, reward, terminated, cut, _ = env.step(actions[-1])
        seen.append(observation)
        rewards.append(reward)
        endings.append(terminated)
    return {
        "observations": seen,
        "actions": actions,
        "rewards": rewards,
        "terminations": endings[1:],
    }


if __name__ == "__main__":
    episodes = [record(seed) for seed in range(10)]
    greenroom.train(env="cartpole", demonstrations=episodes, **json.loads(sys.argv[1]))
