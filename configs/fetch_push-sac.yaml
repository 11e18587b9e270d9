# A robot's arm pushes a block to a goal, and is rewarded only once it is there. Hindsight is on by
# itself. It needs `pip install gymnasium-robotics`.
env: gym:gymnasium_robotics:FetchPush-v4
algorithm: sac
log_info: [is_success]
envs_per_actor: 8
network: {hidden: [128, 128, 128], ignore: [achieved_goal]}
sac:
  gamma: 0.95
  batch_size: 256
  target_rate: 0.01
  initial_temperature: 0.1
exploration: {random_steps: 5000}
replay: {capacity: 2_000_000, min_size: 5000, samples_per_insert: 128}
eval: {every_steps: 25_000, episodes: 50}
stop:
  steps: 500_000
