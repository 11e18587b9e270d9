# Throughput with one Python environment, on the settings of PPO's paper. bench/compare runs it.
env: gym:HalfCheetah-v5
algorithm: ppo
actors: 1
envs_per_actor: 1
ppo:
  rollout_steps: 2048
  epochs: 10
  batch_size: 64
stop:
  steps: 20_000
