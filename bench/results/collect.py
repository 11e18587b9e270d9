"""Writes the datasets of bench/demonstrations.py that `eval --record` does not, with Minari itself.

collect.py mix NAME GOOD POOR     nine episodes of POOR to each of GOOD, while both last
collect.py repeat NAME SOURCE     SOURCE, ten times over
collect.py car NAME               20 drives of MountainCarContinuous, by a rule and with noise
"""

import sys
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import gymnasium
import minari
import numpy as np
from minari.data_collector import EpisodeBuffer

FIELDS = "observations", "actions", "rewards", "terminations", "truncations"


def copies(episodes: Iterable[Any]) -> Iterator[Any]:
    for episode in episodes:
        yield EpisodeBuffer(**{field: getattr(episode, field) for field in FIELDS})


def drives(env: gymnasium.Env[Any, Any]) -> Iterator[Any]:
    random = np.random.default_rng(0)
    for seed in range(20):
        seen, steps, ended = [env.reset(seed=seed)[0]], [], False
        while not ended:
            push = np.clip(np.sign(seen[-1][1:]) * 0.7 + random.normal(0, 0.3), -1, 1, dtype="f4")
            observation, *outcome, _ = env.step(push)
            seen.append(observation)
            steps.append((push, *outcome))
            ended = any(outcome[1:])
        columns = map(np.array, [seen, *zip(*steps, strict=True)])
        yield EpisodeBuffer(**dict(zip(FIELDS, columns, strict=True)))


def main() -> None:
    warnings.simplefilter("ignore")  # Minari asks for an author, and the like.
    kind, name, *names = sys.argv[1:]
    sources = [minari.load_dataset(source) for source in names]
    env = gymnasium.make(sources[0].env_spec.id if sources else "MountainCarContinuous-v0")
    if kind == "mix":
        good, poor = sources
        count = min(len(good), len(poor) // 9)
        episodes = copies(
            [*good.iterate_episodes(range(count)), *poor.iterate_episodes(range(9 * count))]
        )
    elif kind == "repeat":
        episodes = copies(episode for _ in range(10) for episode in sources[0])
    else:
        episodes = drives(env)
    spaces = sources[0] if sources else env
    minari.create_dataset_from_buffers(
        name,
        episodes,
        env,
        observation_space=spaces.observation_space,
        action_space=spaces.action_space,
    )


if __name__ == "__main__":
    main()
