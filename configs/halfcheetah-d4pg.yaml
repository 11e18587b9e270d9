# Gymnasium's MuJoCo cheetah.
env: gym:HalfCheetah-v5
algorithm: d4pg
actors: 1
network:
  hidden: [128, 128]
  critic_hidden: [256, 256]
d4pg:
  n_step: 2
  atoms: 101
exploration:
  kind: gaussian
  stddev: 0.15
  random_steps: 10_000
replay:
  min_size: 10_000
  samples_per_insert: 48
eval:
  every_steps: 20_000
  episodes: 4
stop:
  steps: 299_000 # Leaves room, within 300,000, for chunks that are on their way.
