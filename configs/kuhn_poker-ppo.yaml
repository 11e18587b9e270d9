# Approaches the mixed equilibrium of Kuhn poker. With less entropy or larger steps, the two
# players chase each other around it.
env: openspiel:kuhn_poker
algorithm: ppo
actors: 2
envs_per_actor: 64
self_play: {pool: 10, latest: 0.95}
network: {hidden: [64], activation: relu}
ppo:
  rollout_steps: 32
  epochs: 2
  batch_size: 2048
  gamma: 1
  lambda: 1
  learning_rate: {start: 3e-4, end: 0}
  entropy_weight: {start: 0.15, end: 0.08}
  normalize_observations: false
eval: {every_steps: 500_000}
stop:
  steps: 7_000_000
