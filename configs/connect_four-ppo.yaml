# Beats a tree search at Connect Four, and does no search of its own. A kernel of 4 spans any line,
# both seats see the board as their own, and a very strong entropy bonus keeps its games varied.
env: openspiel:connect_four
env_args: {egocentric_obs_tensor: true}
algorithm: ppo
preset: vectors
actors: 2
envs_per_actor: 64
self_play: {pool: 20, latest: 0.95}
network:
  convolutions: [{channels: 32, kernel: 4, padding: 2}, {channels: 16, kernel: 3}]
  image_features: 64
  hidden: []
ppo:
  rollout_steps: 32
  epochs: 2
  batch_size: 256
  gamma: 0.95
  lambda: 0.5
  learning_rate: {start: 3e-3, end: 0}
  entropy_weight: 0.25
  normalize_observations: false
eval: {every_steps: 500_000}
stop:
  steps: 8_000_000
