# Catches a falling ball from the screen alone. Two frames show which way it is going.
env: catch
algorithm: impala
frame_stack: 2
preset: vectors  # The screen is tiny, and the keys below are tuned for it.
network:
  hidden: []
impala:
  rollout_steps: 10
  gamma: 0.9
  learning_rate: {start: 2e-3, end: 0, steps: 300_000}
  entropy_weight: 0.01
stop:
  steps: 300_000
