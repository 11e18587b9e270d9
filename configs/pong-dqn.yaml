# Atari's Pong, with pong-fast's screen and network. It needs `pip install ale-py`.
env: gym:ALE/Pong-v5
algorithm: dqn
actors: 2
envs_per_actor: 4
atari: {screen_size: 42, sticky_actions: 0, life_loss: true}
network:
  convolutions:
    - {channels: 16, kernel: 4, stride: 2}
    - {channels: 32, kernel: 4, stride: 2}
    - {channels: 32, kernel: 3, stride: 2}
  image_features: 256
dqn:
  learning_rate: 5e-4
  target_period: 250
exploration:
  epsilon: {start: 1, end: 0.02, steps: 40_000}
replay:
  samples_per_insert: 4
eval:
  every_steps: 25_000
stop:
  human_score: 1.14
  steps: 2_000_000
