# Swings the arm over the line in about 85 steps.
env: acrobot
algorithm: dqn
actors: 2
dqn:
  n_step: 1
  huber_delta: 20
  target_period: 400
  learning_rate: {start: 6e-4, end: 0, steps: 200_000}
exploration:
  ladder_power: 3
replay:
  sampler: uniform
  capacity: 100_000
stop:
  steps: 200_000
