"""PPO or SAC on the pendulum, in RLtools' package. It compiles a trainer the first time."""

import statistics
import time
from pathlib import Path
from typing import Any

import gymnasium
import rltools
from peer_job import Job, answer

# With its own C++ pendulum, the package trains without calling Python.
ENVIRONMENT = {
    "path": str(Path(__file__).resolve().with_name("rltools_pendulum")),
    "observation_dim": 3,
    "action_dim": 1,
}
MAX_TORQUE = 2


def compile_trainer(job: Job) -> tuple[Any, int]:
    """Returns the module, and the steps that it will take."""
    options, steps = job.options, job.config["stop"]["steps"]
    common = {"enable_evaluation": False, "force_blas": True, "GAMMA": options["gamma"]}
    for network in ("ACTOR", "CRITIC"):
        common[f"{network}_HIDDEN_DIM"] = job.network["hidden"][0]
        common[f"{network}_NUM_LAYERS"] = len(job.network["hidden"]) + 1
        common[f"{network}_ACTIVATION_FUNCTION"] = job.network["activation"].upper()
    if job.config["algorithm"] == "sac":
        return rltools.SAC(
            ENVIRONMENT,
            STEP_LIMIT=steps,
            ACTOR_BATCH_SIZE=options["batch_size"],
            CRITIC_BATCH_SIZE=options["batch_size"],
            ALPHA=options["initial_temperature"],
            **common,
        ), steps
    batch = job.envs * options["rollout_steps"]
    batches = -(-steps // batch)
    return rltools.PPO(
        ENVIRONMENT,
        STEP_LIMIT=batches,
        N_ENVIRONMENTS=job.envs,
        ON_POLICY_RUNNER_STEPS_PER_ENV=options["rollout_steps"],
        N_EPOCHS=options["epochs"],
        BATCH_SIZE=options["batch_size"],
        INITIAL_ACTION_STD=job.network["initial_std"],
        ACTION_ENTROPY_COEFFICIENT=options["entropy_weight"],
        NORMALIZE_OBSERVATIONS=options["normalize_observations"],
        **common,
    ), batches * batch


def play(trainer: Any, gym_id: str, seed: int) -> float:
    env = gymnasium.make(gym_id)
    observation, _ = env.reset(seed=seed)
    total, over = 0.0, False
    while not over:
        observation, reward, _, over, _ = env.step(MAX_TORQUE * trainer.action(observation))
        total += float(reward)
    return total


def main() -> None:
    job = Job()
    module, steps = compile_trainer(job)
    trainer = module.State(job.config["seed"])
    began = time.perf_counter()
    while not trainer.step():
        pass
    rate = steps / (time.perf_counter() - began)
    answer(steps, rate, statistics.mean(play(trainer, job.gym_id, seed) for seed in range(100)))


if __name__ == "__main__":
    main()
