# Balances the pole with a distribution over returns, whose range it finds itself.
env: cartpole
algorithm: dqn
actors: 2
network:
  hidden: [64, 64]
dqn:
  n_step: 5
  atoms: 51
  learning_rate: {start: 1e-3, end: 0, steps: 140_000}
stop:
  steps: 140_000
