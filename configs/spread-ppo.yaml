# Three agents share one policy, and spread out to cover three landmarks.
env: python:mpe2.simple_spread_v4:parallel_env
algorithm: ppo
actors: 2
envs_per_actor: 16
ppo:
  rollout_steps: 104
  epochs: 4
  batch_size: 512
  gamma: 0.9
  learning_rate: 1e-3
  entropy_weight: 0.01
  max_lag: 2
stop:
  steps: 3_000_000
