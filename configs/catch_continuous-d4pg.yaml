# Catches a falling ball from the screen alone, with a paddle that moves at any speed.
env: catch_continuous
algorithm: d4pg
frame_stack: 2
preset: vectors  # The screen is tiny, and the keys below are tuned for it.
network:
  hidden: [64]
d4pg:
  gamma: 0.9
  n_step: 2
  batch_size: 64
  learning_rate: {start: 3e-4, end: 0, steps: 40_000}
  rollout_steps: 16
  atoms: 21
  v_min: -1
  v_max: 1
exploration:
  # A ball that falls straight down a wall is rare, and only a long push that way catches it.
  random_steps: 8000
  stddev: 0.5
replay:
  samples_per_insert: 16
stop:
  steps: 40_000
