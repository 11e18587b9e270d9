# Sorts parcels: a nested Dict of an image, a number and a label, and a MultiDiscrete action.
env: sorter
algorithm: ppo
preset: vectors  # The screen is tiny, and the keys below are tuned for it.
network:
  image_features: 32
  hidden: [64]
ppo:
  rollout_steps: 32
  gamma: 0.5
  epochs: 4
  batch_size: 128
  learning_rate: {start: 2e-3, end: 0, steps: 30_000}
stop:
  steps: 30_000
