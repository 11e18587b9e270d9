# Gymnasium's MuJoCo hopper.
env: gym:Hopper-v5
algorithm: ppo
actors: 2
envs_per_actor: 4
network:
  initial_std: 0.6
ppo:
  rollout_steps: 256
  epochs: 10
  batch_size: 64
  gamma: 0.99
  learning_rate: {start: 3e-4, end: 0, steps: 1_000_000}
stop:
  steps: 997_000 # The batch that reaches this stays within a million.
