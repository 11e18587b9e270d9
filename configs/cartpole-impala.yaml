# Balances the pole for all 500 steps, with actors that never wait for the newest policy.
env: cartpole
algorithm: impala
actors: 2
envs_per_actor: 16
impala:
  learning_rate: {start: 1e-3, end: 0, steps: 1_000_000}
stop:
  steps: 1_000_000
