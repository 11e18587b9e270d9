# Swings the pendulum up, with OU noise and prioritized replay on two shards.
env: pendulum
algorithm: d4pg
actors: 2
envs_per_actor: 2
network:
  hidden: [64, 64]
d4pg:
  gamma: 0.98
replay:
  shards: 2
stop:
  steps: 30_000
