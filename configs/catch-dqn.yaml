# Catches a falling ball from the screen alone. Replay holds single frames, and stacks them in pairs.
env: catch
algorithm: dqn
frame_stack: 2
preset: vectors  # The screen is tiny, and the keys below are tuned for it.
network:
  hidden: []
dqn:
  gamma: 0.9
  learning_rate: {start: 2e-3, end: 0, steps: 20_000}
  rollout_steps: 16
replay:
  samples_per_insert: 8
stop:
  steps: 20_000
