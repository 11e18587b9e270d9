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
  # Until an episode succeeds there is nothing to learn, and an untrained policy may damp every swing.
  # Random actions succeed in about one episode in 3 if they are held, and one in 30 if not.
  kind: epsilon
  epsilon: {start: 1, end: 0.02, steps: 60_000}
  longest_hold: 16
replay:
  sampler: uniform
  capacity: 100_000
stop:
  steps: 200_000
