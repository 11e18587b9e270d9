# Approaches the mixed equilibrium of Leduc poker. Without the barrier, a hand that is seldom played
# is never learned, and the other player comes to exploit that.
env: openspiel:leduc_poker
algorithm: ppo
actors: 2
envs_per_actor: 64
self_play: {pool: 10, latest: 0.95, average_steps: 8_000_000}
network: {hidden: [128, 64], activation: relu}
ppo:
  rollout_steps: 32
  epochs: 2
  batch_size: 2048
  gamma: 1
  lambda: 0.9
  learning_rate: {start: 7e-4, end: 0}
  entropy_weight: {start: 0.06, end: 0.025}
  barrier_weight: 0.002
  normalize_observations: false
eval: {every_steps: 2_000_000}
stop:
  steps: 40_000_000
