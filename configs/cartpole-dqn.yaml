# Balances the pole with Ape-X's DQN: double, dueling, n-step and prioritized.
env: cartpole
algorithm: dqn
actors: 2
network:
  hidden: [64, 64]
dqn:
  n_step: 5
  huber_delta: 1
  learning_rate: {start: 1e-3, end: 0, steps: 140_000}
stop:
  steps: 140_000
