# Swings the pendulum up and holds it, for a return of about -150.
env: pendulum
algorithm: ppo
actors: 2
envs_per_actor: 8
ppo:
  rollout_steps: 128
  epochs: 10
  batch_size: 128
  gamma: 0.95
  learning_rate: {start: 1e-3, end: 0, steps: 250_000}
stop:
  steps: 250_000
