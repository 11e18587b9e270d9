env: pendulum
env_args: {}
python: python
env_workers: 1
env_timeout_seconds: null
max_episode_steps: null
log_info: []
algorithm: ppo
actors: 1
envs_per_actor: 2
device: auto
seed: 1
report_seconds: 1.0
stop:
  steps: 5000
  seconds: null
  return: null
ppo:
  rollout_steps: 128
  gamma: 0.99
  lambda: 0.95
  learning_rate: 0.0003
  adam_epsilon: 1.0e-05
  max_grad_norm: 0.5
  policy_weight: 1.0
  entropy_weight: 0.0
  normalize_observations: true
  normalize_rewards: true
  reward_clipping: none
  chunks_per_batch: 1
  max_lag: 0
  epochs: 10
  batch_size: 64
  clip: 0.2
  value_clip: 0.0
  value_weight: 0.5
  kl_weight: null
  kl_target: null
  normalize_advantages: true
network:
  hidden: [8]
  activation: tanh
  shared: false
  initial_std: 1.0
replay:
  capacity: 1000000
  max_bytes: 1073741824
learner:
  threads: null
  fused: true
checkpoint:
  every_seconds: 30.0
  keep: 1
