# Balances the pole for all 500 steps, by Q-learning with no replay.
env: cartpole
algorithm: pqn
pqn:
  learning_rate: {start: 5e-4, end: 0, steps: 150_000}
stop:
  steps: 150_000
