# Swings the arm over the line in about 80 steps.
env: acrobot
algorithm: dqn
actors: 2
network:
  hidden: [64, 64]
dqn:
  n_step: 1
  huber_delta: 20
  learning_rate: {start: 1e-3, end: 0, steps: 200_000}
stop:
  steps: 200_000
