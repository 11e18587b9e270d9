# Approaches the mixed equilibrium of Leduc poker. With an entropy bonus of 0.04, the two players
# chase each other around it.
env: openspiel:leduc_poker
algorithm: ppo
actors: 2
envs_per_actor: 64
self_play: {pool: 10, latest: 0.95}
network: {hidden: [128, 64], activation: relu}
ppo:
  rollout_steps: 32
  epochs: 2
  batch_size: 2048
  gamma: 1
  lambda: 0.9
  learning_rate: {start: 1e-3, end: 0}
  entropy_weight: {start: 0.16, end: 0.09}
  normalize_observations: false
eval: {every_steps: 500_000}
stop:
  steps: 15_000_000
