# Wins Atari's Pong in minutes, with a small network on 42x42 screens, and then stops. For another
# game, change only `env`. It needs `pip install ale-py`.
env: gym:ALE/Pong-v5
algorithm: ppo
actors: 2
envs_per_actor: 8
atari: {screen_size: 42, sticky_actions: 0, life_loss: true}
network:
  convolutions:
    - {channels: 16, kernel: 4, stride: 2}
    - {channels: 32, kernel: 4, stride: 2}
    - {channels: 32, kernel: 3, stride: 2}
  image_features: 256
ppo:
  rollout_steps: 64
  max_lag: 1
  epochs: 3
  learning_rate: {start: 1e-3, end: 0}
  clip: 0.2
stop:
  human_score: 1.14  # 19.5 in Pong, and 34.5 in Breakout.
  steps: 3_000_000
