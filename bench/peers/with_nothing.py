"""Steps bare environments with random actions, in a process for each of the job's actors."""

import time
from concurrent.futures import ProcessPoolExecutor

import gymnasium
from peer_job import Job, answer


def count_steps(gym_id: str, seconds: float) -> int:
    env = gymnasium.make(gym_id)
    env.reset(seed=1)
    actions = [env.action_space.sample() for _ in range(100)]
    steps, deadline = 0, time.perf_counter() + seconds
    while time.perf_counter() < deadline:
        _, _, terminated, truncated, _ = env.step(actions[steps % len(actions)])
        steps += 1
        if terminated or truncated:
            env.reset()
    return steps


def main() -> None:
    job = Job()
    assert job.window
    actors = job.config["actors"]
    with ProcessPoolExecutor(actors) as pool:
        steps = sum(pool.map(count_steps, [job.gym_id] * actors, [job.window] * actors))
    answer(steps, steps / job.window, None)


if __name__ == "__main__":
    main()
