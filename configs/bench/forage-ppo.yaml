# Throughput with a user's own transformer, on a Python simulator. bench/compare runs it.
env: python:examples.encoder.forage:Forage
algorithm: ppo
actors: 2
envs_per_actor: 8
network:
  encoder: python:examples.encoder.attention:Attention
  encoder_args: {width: 32}
ppo:
  rollout_steps: 128
  max_lag: 0
  epochs: 4
  batch_size: 256
  gamma: 0.95
  learning_rate: 1e-3
  entropy_weight: 0.01
  normalize_rewards: false
stop:
  steps: 150_000
