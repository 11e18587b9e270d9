# Balances the pole with the algorithm in this folder.
env: cartpole
algorithm: spo
spo:
  learning_rate: {start: 2e-3, end: 0, steps: 150_000}
stop:
  steps: 150_000
