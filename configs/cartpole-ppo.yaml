# Balances the pole for all 500 steps.
env: cartpole
algorithm: ppo
actors: 2
envs_per_actor: 8
ppo:
  rollout_steps: 64
  epochs: 10
  batch_size: 256
  learning_rate: {start: 1e-3, end: 0, steps: 200_000}
stop:
  steps: 200_000
