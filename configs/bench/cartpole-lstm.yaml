# Throughput with a memory, on the batches that RL Baselines3 Zoo has for this task. bench/compare
# runs it.
env: cartpole
env_args: {velocities: false}
algorithm: ppo
actors: 1
envs_per_actor: 8
network:
  hidden: [64]
  activation: relu
  lstm: 64
ppo:
  rollout_steps: 32
  epochs: 20
  batch_size: 256
  gamma: 0.98
  lambda: 0.8
  learning_rate: 1e-3
stop:
  steps: 100_000
