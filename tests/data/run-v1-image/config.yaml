env: python:simulators:Icon
env_args: {}
python: python
env_workers: 1
env_timeout_seconds: null
max_episode_steps: null
log_info: []
algorithm: impala
actors: 1
envs_per_actor: 2
device: auto
seed: 1
report_seconds: 1.0
restart_frozen_seconds: 60.0
insecure: false
stop:
  steps: 50
  seconds: null
  return: null
impala:
  rollout_steps: 16
  gamma: 0.99
  lambda: 1.0
  learning_rate: 0.001
  adam_epsilon: 1.0e-05
  max_grad_norm: 40.0
  policy_weight: 1.0
  entropy_weight: 0.001
  normalize_observations: true
  normalize_rewards: true
  reward_clipping: none
  batch_size: 32
  max_lag: null
  baseline_weight: 0.5
  rho_clip: 1.0
  c_clip: 1.0
  policy_rho_clip: 1.0
network:
  hidden: [4]
  critic_hidden: []
  activation: tanh
  shared: false
  initial_std: 1.0
replay:
  capacity: 1000000
  max_bytes: null
eval:
  every_steps: 0
  episodes: 10
  env_args: {}
  deterministic: true
learner:
  threads: null
  fused: true
checkpoint:
  every_seconds: 30.0
  keep: 3
deploy:
  target: local
  hosts: []
  files: []
  setup: ""
  ssh: {}
  slurm: {}
  kubernetes: {}
  compose: {}
