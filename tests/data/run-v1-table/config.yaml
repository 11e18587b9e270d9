env: cartpole
env_args: {}
python: python
env_workers: 1
env_timeout_seconds: null
max_episode_steps: null
log_info: []
algorithm: dqn
actors: 1
envs_per_actor: 2
device: auto
seed: 1
report_seconds: 1.0
stop:
  steps: 300
  seconds: null
  return: null
dqn:
  gamma: 0.99
  n_step: 3
  batch_size: 64
  learning_rate: 0.0005
  adam_epsilon: 1.0e-08
  max_grad_norm: 10.0
  target_period: 100
  target_rate: 1.0
  normalize_observations: true
  clip_rewards: false
  rollout_steps: 8
  updates_per_policy: 8
  double: true
  dueling: true
  huber_delta: 1.0
  atoms: 1
  v_min: null
  v_max: null
network:
  hidden: [4]
  critic_hidden: []
  activation: relu
  shared: false
  initial_std: 1.0
exploration:
  kind: ladder
  random_steps: 1000
  epsilon: 0.1
  ladder_top: 0.4
  ladder_power: 7.0
  temperature: 1.0
  stddev: 0.1
  damping: 0.15
  action: []
replay:
  capacity: 200
  max_bytes: null
  sampler: prioritized
  evictor: fifo
  alpha: 0.6
  min_size: 200
  samples_per_insert: 16.0
  compress: true
  snapshot_seconds: 30.0
  shards: 1
  beta: 0.4
eval:
  every_steps: 200
  episodes: 1
  env_args: {}
  deterministic: true
learner:
  threads: null
  fused: true
checkpoint:
  every_seconds: 30.0
  keep: 1
