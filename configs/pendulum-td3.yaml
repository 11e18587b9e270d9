# Swings the pendulum up, with twin critics and a delayed actor.
env: pendulum
algorithm: td3
actors: 2
envs_per_actor: 2
network:
  hidden: [64, 64]
td3:
  gamma: 0.98
stop:
  steps: 30_000
