# Throughput: 64 environments × 64 steps, one epoch, two 64-64 tanh networks. bench/compare runs it.
env: cartpole
algorithm: ppo
actors: 1
envs_per_actor: 64
ppo:
  rollout_steps: 64
  epochs: 1
  max_lag: 1 # The actor makes the next batch while the learner works on this one.
  batch_size: 1024
  learning_rate: 1e-3
stop:
  steps: 5_000_000
