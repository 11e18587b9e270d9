# Approaches the mixed equilibrium of Leduc poker, as a strong entropy bonus fades.
env: openspiel:leduc_poker
algorithm: ppo
actors: 2
envs_per_actor: 128
self_play: {pool: 10, latest: 0.9}
network: {hidden: [128, 64], activation: relu}
ppo:
  rollout_steps: 32
  epochs: 2
  batch_size: 4096
  gamma: 1
  lambda: 0.9
  learning_rate: {start: 2e-3, end: 0}
  entropy_weight: {start: 0.15, end: 0.03}
  normalize_observations: false
  max_lag: 1
eval: {every_steps: 500_000}
stop:
  steps: 15_000_000
