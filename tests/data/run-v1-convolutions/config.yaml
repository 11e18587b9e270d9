env: catch
env_args: {}
python: python
env_workers: 1
env_timeout_seconds: null
max_episode_steps: null
log_info: []
action_masks: true
previous_action: false
previous_reward: false
atari:
  frame_skip: 4
  sticky_actions: 0.25
  life_loss: false
  noop_max: 30
  screen_size: 84
frame_stack: 2
algorithm: impala
actors: 1
envs_per_actor: 2
device: auto
precision: float32
learners: 1
inference: actor
seed: 1
init_from: ""
report_seconds: 1.0
restart_frozen_seconds: 60.0
insecure: false
stop:
  steps: 100
  seconds: null
  return: null
impala:
  rollout_steps: 8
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
  batch_size: 16
  max_lag: null
  baseline_weight: 0.5
  rho_clip: 1.0
  c_clip: 1.0
  policy_rho_clip: 1.0
network:
  hidden: []
  critic_hidden: []
  activation: tanh
  shared: false
  initial_std: 1.0
  lstm: 0
  encoder: auto
  convolutions: []
  image_features: 4
  channels: auto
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
  graphs: true
  nccl_timeout_seconds: 300.0
  inference_batch: null
  inference_wait_seconds: 0.002
checkpoint:
  every_seconds: 30.0
  keep: 1
deploy:
  target: local
  hosts: []
  files: []
  setup: ""
  ssh: {}
  slurm: {}
  kubernetes: {}
  compose: {}
