# A speaker learns to name a landmark, and a listener to go there. Each has a policy of its own.
env: python:mpe2.simple_speaker_listener_v4:parallel_env
algorithm: ppo
actors: 2
envs_per_actor: 16
ppo:
  rollout_steps: 104
  epochs: 4
  batch_size: 512
  gamma: 0.9
  learning_rate: 1e-3
  entropy_weight: 0.01
  max_lag: 2
stop:
  steps: 2_000_000
