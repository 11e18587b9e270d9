# The time that 10,000 steps take, with an update for each, on the settings of RLtools' example.
# bench/compare runs it.
env: pendulum
algorithm: sac
actors: 1
envs_per_actor: 1
network:
  hidden: [64, 64]
sac:
  batch_size: 100
  initial_temperature: 0.5
  normalize_observations: false
  rollout_steps: 32 # Fewer messages, for the same updates.
  updates_per_policy: 32
exploration:
  random_steps: 100
replay:
  min_size: 100
  samples_per_insert: 100
eval:
  every_steps: 0
stop:
  steps: 10_000
