# The reward is far away, so the noise is slow and strong: it has to rock the car by itself.
env: mountain_car_continuous
algorithm: d4pg
actors: 2
network:
  hidden: [64, 64]
d4pg:
  gamma: 0.995
  n_step: 20 # Carries a rare success far enough back to outweigh the cost of moving.
exploration:
  kind: ou
  damping: 0.0015
  stddev: 0.05
  random_steps: 0
replay:
  min_size: 40_000
  samples_per_insert: 16
stop:
  steps: 160_000
