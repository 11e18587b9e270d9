# The time that 300,000 steps take, on the settings of RLtools' example. bench/compare runs it.
env: pendulum
algorithm: ppo
actors: 1
envs_per_actor: 4
network:
  activation: relu
  initial_std: 2
ppo:
  rollout_steps: 1024
  epochs: 2
  batch_size: 256
  gamma: 0.9
  learning_rate: 1e-3
stop:
  steps: 300_000
