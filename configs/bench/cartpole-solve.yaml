# Time to a mean return of 475, start-up included. bench/compare runs it.
env: cartpole
algorithm: ppo
actors: 1
envs_per_actor: 8
ppo:
  rollout_steps: 32
  epochs: 20
  batch_size: 256
  gamma: 0.98
  lambda: 0.8
  learning_rate: {start: 1e-3, end: 0, steps: 100_000}
  clip: {start: 0.2, end: 0, steps: 100_000}
  normalize_observations: false
  normalize_rewards: false
stop:
  return: 475
  steps: 100_000
