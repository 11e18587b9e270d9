# Approaches the mixed equilibrium of Kuhn poker, as a strong entropy bonus fades.
env: openspiel:kuhn_poker
algorithm: ppo
actors: 2
envs_per_actor: 128
self_play: {pool: 10, latest: 0.9}
network: {hidden: [64], activation: relu}
ppo:
  rollout_steps: 32
  epochs: 2
  batch_size: 4096
  gamma: 1
  lambda: 1
  learning_rate: {start: 3e-3, end: 0}
  entropy_weight: {start: 0.2, end: 0.02}
  normalize_observations: false
  max_lag: 1
eval: {every_steps: 500_000}
stop:
  steps: 4_000_000
