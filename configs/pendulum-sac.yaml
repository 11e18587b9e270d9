# Swings the pendulum up, with a policy that keeps as much entropy as it can.
env: pendulum
algorithm: sac
actors: 2
envs_per_actor: 2
network:
  hidden: [64, 64]
sac:
  gamma: 0.98
stop:
  steps: 30_000
