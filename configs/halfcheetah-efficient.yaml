# SAC for when steps are dear: it learns to run within 100,000. For another task, change only `env`.
env: gym:HalfCheetah-v4
algorithm: sac
envs_per_actor: 1
network: {hidden: [128, 128], critic_hidden: [256, 256], layer_norm: true}
sac:
  atoms: 51
  n_step: 3
  policy_delay: 2
  batch_size: 128
  target_rate: 0.015
  initial_temperature: 0.1
  learning_rate: {start: 1e-3, end: 1e-4}
  critic_learning_rate: {start: 1e-3, end: 1e-4}
  rollout_steps: 16
  updates_per_policy: 24
exploration: {random_steps: 3000}
replay: {min_size: 3000, samples_per_insert: 192}
eval: {every_steps: 10_000, episodes: 3}
stop:
  steps: 100_000
