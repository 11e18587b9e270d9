# Drives Gymnasium's taxi, and never tries a move that its action mask rules out.
env: gym:Taxi-v3
algorithm: ppo
actors: 2
envs_per_actor: 8
network: {hidden: []}
ppo:
  rollout_steps: 64
  epochs: 4
  batch_size: 256
  learning_rate: 3e-2
  entropy_weight: 0.01
stop:
  steps: 250_000
