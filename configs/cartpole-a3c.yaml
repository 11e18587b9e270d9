# Balances the pole for all 500 steps, with one plain gradient step on each batch.
env: cartpole
algorithm: a3c
actors: 2
envs_per_actor: 16
a3c:
  learning_rate: {start: 1e-3, end: 0, steps: 1_000_000}
stop:
  steps: 1_000_000
