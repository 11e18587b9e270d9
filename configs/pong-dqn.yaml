# Atari's Pong, with the Nature CNN on stacks of 4 frames. It needs `pip install ale-py`.
env: gym:ALE/Pong-v5
algorithm: dqn
actors: 2
envs_per_actor: 4
network:
  hidden: []
dqn:
  batch_size: 32
  learning_rate: 1e-4
  adam_epsilon: 1.5e-4
  target_period: 500
  clip_rewards: true
  rollout_steps: 64
exploration:
  random_steps: 10_000
replay:
  capacity: 500_000
  min_size: 10_000
  samples_per_insert: 8
eval:
  every_steps: 100_000
  episodes: 4
stop:
  steps: 2_000_000
