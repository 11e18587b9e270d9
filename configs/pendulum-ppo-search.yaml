# pendulum-ppo.yaml, with a window in which the learner imitates the actors' tree search.
env: pendulum
algorithm: ppo
actors: 2
envs_per_actor: 8
ppo:
  rollout_steps: 128
  epochs: 10
  batch_size: 128
  gamma: 0.95
  learning_rate: {start: 1e-3, end: 0, steps: 250_000}
  search:
    start_step: 10_000
    end_step: 50_000
    simulations: 16
    min_std: 0.6 # Leaves PPO room to explore once the window has closed.
stop:
  steps: 250_000
