# Throughput on the usual Atari settings for PPO: the Nature CNN, 8 environments × 128 steps and
# 4 epochs. It is far too short to learn the game. bench/compare runs it. It needs
# `pip install ale-py`.
env: gym:ALE/Pong-v5
algorithm: ppo
actors: 2
envs_per_actor: 4
frame_stack: 4
atari:
  frame_skip: 4
  screen_size: 84
  sticky_actions: 0.25
  life_loss: false
network:
  convolutions:
    - {channels: 32, kernel: 8, stride: 4}
    - {channels: 64, kernel: 4, stride: 2}
    - {channels: 64, kernel: 3, stride: 1}
  image_features: 512
  hidden: []
ppo:
  rollout_steps: 128
  max_lag: 0
  epochs: 4
  batch_size: 256
  gamma: 0.99
  lambda: 0.95
  learning_rate: 2.5e-4
  clip: 0.1
  entropy_weight: 0.01
  normalize_rewards: false
  reward_clipping: clamp_one
stop:
  steps: 16_384
