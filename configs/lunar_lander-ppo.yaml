# Lands between the flags. It needs `pip install Box2D pygame-ce`.
env: gym:LunarLander-v3
algorithm: ppo
actors: 2
envs_per_actor: 8
ppo:
  rollout_steps: 256
  epochs: 4
  batch_size: 64
  gamma: 0.999
  lambda: 0.98
  entropy_weight: 0.01
  learning_rate: {start: 5e-4, end: 0, steps: 1_000_000}
stop:
  steps: 995_000 # The batch that reaches this stays within a million.
