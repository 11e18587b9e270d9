# The reward is far away, so the noise is slow and strong: it has to rock the car by itself.
env: mountain_car_continuous
algorithm: d4pg
actors: 2
network:
  hidden: [64, 64]
d4pg:
  n_step: 5
exploration:
  kind: ou
  damping: 0.0015
  stddev: 0.05
  random_steps: 0
replay:
  min_size: 10_000
  samples_per_insert: 16
stop:
  steps: 100_000
