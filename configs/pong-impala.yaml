# Atari's Pong, with pong-fast's screen and network. It needs `pip install ale-py`.
env: gym:ALE/Pong-v5
algorithm: impala
actors: 2
envs_per_actor: 8
atari: {screen_size: 42, sticky_actions: 0, life_loss: true}
network:
  convolutions:
    - {channels: 16, kernel: 4, stride: 2}
    - {channels: 32, kernel: 4, stride: 2}
    - {channels: 32, kernel: 3, stride: 2}
  image_features: 256
impala:
  max_lag: 4
  learning_rate: 1e-3
stop:
  human_score: 1.14
  steps: 10_000_000
