"""What each shipped config, and each algorithm's defaults, must reach."""

import statistics
import sys
from dataclasses import dataclass

from harness import ATARI, GAMES, MINIGRID, ROBOTICS

BOX2D = ("gymnasium==1.2.3", "Box2D==2.3.10", "pygame-ce==2.5.8")


@dataclass(frozen=True)
class Task:
    gym_id: str | None  # None to score a run on its own environment, such as a probe.
    target: float
    max_steps: int
    published: str = ""
    by_mean: bool = False  # The target is a published mean, which single seeds may miss.
    requirements: tuple[str, ...] = ()  # What its simulator needs beyond the project's environment.
    episodes: int = 100  # Fresh ones, over which a run is scored.
    seeds: tuple[int, ...] = (1, 2, 3)
    key: str = "mean_return"  # The metric that is its score.
    passing_share: float = 0.8  # Of the seeds.
    # If no config has its name: what trains it, and without a `gym_id`, what it is called.
    arguments: tuple[str, ...] = ()
    title: str = "Built in"
    # Of a game: the name of its judge in judges.py, and what that measures.
    judge: str = ""
    measure: str = ""
    at_most: bool = False  # A lower score is better.

    def met_by(self, returns: list[float], steps: int) -> bool:
        if steps > self.max_steps:
            return False
        if self.at_most:
            return max(returns) <= self.target
        if self.by_mean:
            return statistics.mean(returns) >= self.target
        return sum(value >= self.target for value in returns) >= self.passing_share * len(returns)


def mujoco_ppo(gym_id: str, cleanrl: int, zoo: int) -> Task:
    return Task(gym_id, cleanrl, 1_000_000, f"{cleanrl} (CleanRL), {zoo} (Zoo), 1M", by_mean=True)


def efficient(gym_id: str, simba: int, crossq: int) -> Task:
    return Task(
        gym_id,
        round(0.9 * simba),
        101_000,
        f"{simba} (SimbaV2), {crossq} (CrossQ), 100k",
        by_mean=True,
        episodes=30,
        seeds=(1,),
        arguments=("halfcheetah-efficient", f"env=gym:{gym_id}"),
    )


def easy_dqn(title: str, steps: int, target: float) -> Task:
    keys = f"env=python:bench.results.easy:{title}", f"stop.steps={steps}", "log_info=[percent]"
    return Task(
        None,
        target,
        steps + 1000,
        seeds=tuple(range(1, 11)),
        key="info/percent",
        passing_share=1,
        arguments=("algorithm=dqn", *keys),
        title=f"{title}, in % of the best",
    )


CONFIGS = {
    "cartpole-ppo": Task("CartPole-v1", 475, 300_000, "500 (Zoo), 100k"),
    "cartpole-impala": Task("CartPole-v1", 475, 1_500_000),
    "cartpole-a3c": Task("CartPole-v1", 475, 1_500_000, "500 (Zoo's A2C), 500k"),
    "cartpole-pqn": Task("CartPole-v1", 475, 200_000),
    "cartpole-dqn": Task("CartPole-v1", 475, 150_000, "500 (Zoo), 50k"),
    "cartpole-c51": Task("CartPole-v1", 475, 150_000),
    "acrobot-dqn": Task("Acrobot-v1", -90, 300_000, "-77 (Zoo), 100k"),
    "pendulum-ppo": Task("Pendulum-v1", -200, 300_000, "-172 (Zoo), 100k"),
    "pendulum-ppo-search": Task("Pendulum-v1", -200, 300_000),
    "pendulum-d4pg": Task("Pendulum-v1", -200, 60_000, "-152 (Zoo's DDPG), 20k"),
    "pendulum-td3": Task("Pendulum-v1", -200, 60_000),
    "pendulum-sac": Task("Pendulum-v1", -200, 60_000),
    "mountain_car_continuous-d4pg": Task(
        "MountainCarContinuous-v0", 90, 900_000, "93.5 (Zoo's DDPG), 300k"
    ),
    "lunar_lander-ppo": Task(
        "LunarLander-v3", 242, 1_000_000, "242 (Zoo), 1M", by_mean=True, requirements=BOX2D
    ),
    "halfcheetah-ppo": mujoco_ppo("HalfCheetah-v5", 1443, 5819),
    "hopper-ppo": mujoco_ppo("Hopper-v5", 2383, 2410),
    "walker2d-ppo": mujoco_ppo("Walker2d-v5", 2288, 3479),
    "halfcheetah-d4pg": Task("HalfCheetah-v5", 4000, 300_000, "6833 (TD3's paper), 200k"),
    "halfcheetah-efficient": efficient("HalfCheetah-v4", 7328, 8112),
    "walker2d-efficient": efficient("Walker2d-v4", 3023, 3914),
    "humanoid-efficient": efficient("Humanoid-v4", 1329, 2603),
    "clockless-dqn": easy_dqn("Clockless", 30_000, 100),
    "graded-dqn": easy_dqn("Graded", 100_000, 99),
    "clocked-dqn": easy_dqn("Clocked", 100_000, 100),
    "taxi-ppo": Task("Taxi-v3", 7, 500_000),
    "taxi-dqn": Task("Taxi-v3", 7, 200_000),
    "recall-impala": Task(None, 0.95, 200_000),
    "recall-ppo": Task(None, 0.95, 50_000),
    "recall-r2d2": Task(None, 0.95, 50_000),
    "catch-impala": Task(None, 0.9, 350_000),
    "catch-dqn": Task(None, 0.9, 50_000),
    "catch_continuous-d4pg": Task(None, 0.9, 50_000),
    "sorter-ppo": Task(None, 4.9, 50_000),
    "doorkey-ppo": Task("minigrid:MiniGrid-DoorKey-6x6-v0", 0.9, 350_000, requirements=MINIGRID),
    "fetch_push-sac": Task(
        "gymnasium_robotics:FetchPush-v4",
        0.9,
        1_000_000,
        requirements=ROBOTICS,
        seeds=(1,),
        key="info/is_success",
    ),
}


def atari(target: float, seeds: tuple[int, ...] = (1,)) -> Task:
    return Task(None, target, 10_000_000, requirements=ATARI, episodes=30, seeds=seeds)


GEMS = Task(None, 4, 300_000, seeds=(1,))
# A run ends on a whole batch, so it is told to stop a little short of its limit.
GEMS_KEYS = ("env=python:examples.gems:Gems", "stop.steps=295_000")
# Each task, and the arguments that train on it. A target of -18 on Pong asks only that the return
# has left that of random play, which is -20.7.
IMAGE_RUNS: dict[str, tuple[Task, tuple[str, ...]]] = {
    "pong-fast": (atari(18, seeds=(1, 2)), ("configs/pong-fast.yaml",)),
    "breakout-fast": (atari(30), ("configs/pong-fast.yaml", "env=gym:ALE/Breakout-v5")),
    "pong-impala": (atari(-18), ("configs/pong-impala.yaml",)),
    "pong-dqn": (atari(-18), ("configs/pong-dqn.yaml",)),
    "pong-ppo": (atari(-18), ("env=gym:ALE/Pong-v5", "algorithm=ppo")),
    "pong-pqn": (atari(-18), ("env=gym:ALE/Pong-v5", "algorithm=pqn")),
    "gems-ppo": (GEMS, (*GEMS_KEYS, "algorithm=ppo")),
    "gems-pqn": (GEMS, (*GEMS_KEYS, "algorithm=pqn")),
}
IMAGES = {name: task for name, (task, _) in IMAGE_RUNS.items()}


def game(judge: str, measure: str, target: float, seeds: tuple[int, ...]) -> Task:
    return Task(
        None,
        target,
        sys.maxsize,
        requirements=GAMES,
        seeds=seeds,
        judge=judge,
        measure=measure,
        at_most=judge != "search",
    )


GAME_CONFIGS = {
    "kuhn_poker-ppo": game("poker", "Exploitability", 0.02, (1, 2, 3)),
    "leduc_poker-ppo": game("poker", "Exploitability", 0.2, (1,)),
    "tictactoe-ppo": game("tictactoe", "Lines lost to a perfect player", 0, (1, 2, 3)),
    "connect_four-ppo": game("search", "Share won against 100 rollouts", 0.6, (1,)),
}

CARTPOLE = Task("CartPole-v1", 475, 2_000_000)
PENDULUM = Task("Pendulum-v1", -200, 100_000)
DEFAULTS = {
    **dict.fromkeys(("ppo", "pqn", "impala", "a3c", "dqn", "r2d2"), CARTPOLE),
    **dict.fromkeys(("d4pg", "td3", "sac"), PENDULUM),
}
# The built-in twin of each, and the return that ends a run on it. That is above the target, since
# a run goes by a few episodes and the verdict by 100.
DEFAULT_RUNS = {CARTPOLE: ("cartpole", 495), PENDULUM: ("pendulum", -170)}
