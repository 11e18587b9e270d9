# Names a coin that it saw six steps ago. No policy without a memory can earn more than 0.
env: recall
algorithm: ppo
actors: 2
envs_per_actor: 8
network: {hidden: [], lstm: 32}
ppo:
  rollout_steps: 16
  epochs: 2
  batch_size: 128
  learning_rate: 3e-3
stop:
  steps: 40_000
