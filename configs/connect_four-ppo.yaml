# Beats a tree search at Connect Four, and does no search of its own.
env: openspiel:connect_four
algorithm: ppo
actors: 2
envs_per_actor: 128
self_play: {pool: 20, latest: 0.8}
network: {hidden: [256, 256], activation: relu, shared: true}
ppo:
  rollout_steps: 32
  epochs: 2
  batch_size: 1024
  gamma: 0.99
  lambda: 0.7
  learning_rate: {start: 1e-3, end: 0}
  entropy_weight: {start: 0.08, end: 0.03}
  max_lag: 1
eval: {every_steps: 500_000}
stop:
  steps: 10_000_000
