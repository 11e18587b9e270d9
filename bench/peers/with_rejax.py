"""PPO or SAC in Rejax, which compiles the whole run, simulator included. That is not timed."""

import time
from typing import Any

import jax
import rejax
from peer_job import Job, answer
from rejax.evaluate import evaluate


def make_agent(job: Job) -> Any:
    options, steps = job.options, job.config["stop"]["steps"]
    common = {
        "env": job.gym_id,
        "num_envs": job.envs,
        "gamma": options["gamma"],
        "learning_rate": options["learning_rate"],
        "normalize_observations": options["normalize_observations"],
        "total_timesteps": steps,
        "eval_freq": steps,
        "skip_initial_evaluation": True,
    }
    activation = {"activation": job.network["activation"]}
    layers = {"hidden_layer_sizes": job.network["hidden"]}
    if job.config["algorithm"] == "sac":
        return rejax.SAC.create(
            agent_kwargs=activation,
            batch_size=options["batch_size"],
            buffer_size=steps,
            fill_buffer=job.config["replay"]["min_size"],
            polyak=1 - options["target_rate"],
            **layers,
            **common,
        )
    return rejax.PPO.create(
        agent_kwargs=activation | layers,
        num_steps=options["rollout_steps"],
        num_epochs=options["epochs"],
        num_minibatches=job.envs * options["rollout_steps"] // options["batch_size"],
        gae_lambda=options["lambda"],
        clip_eps=options["clip"],
        ent_coef=options["entropy_weight"],
        max_grad_norm=options["max_grad_norm"],
        normalize_rewards=options["normalize_rewards"],
        reward_normalization_discount=options["gamma"],
        **common,
    )


def main() -> None:
    job = Job()
    agent = make_agent(job).replace(eval_callback=lambda *_: None)
    key = jax.random.PRNGKey(job.config["seed"])
    train = jax.jit(agent.train).lower(key).compile()
    began = time.perf_counter()
    state, _ = jax.block_until_ready(train(key))
    seconds = time.perf_counter() - began
    steps, longest = int(state.global_step), agent.env_params.max_steps_in_episode
    _, returns = evaluate(agent.make_act(state), key, agent.env, agent.env_params, 100, longest)
    answer(steps, steps / seconds, float(returns.mean()))


if __name__ == "__main__":
    main()
