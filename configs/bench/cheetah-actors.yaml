# The batch and the updates of cheetah-rate.yaml, from two actors that never wait for the learner.
# bench/compare sets it against the bare environments.
env: gym:HalfCheetah-v5
algorithm: ppo
actors: 2
envs_per_actor: 8
ppo:
  rollout_steps: 128
  max_lag: 1
  epochs: 10
  batch_size: 64
stop:
  steps: 60_000
