# The work of fetch_push-sac, with next to no steps before the first update.
env: gym:gymnasium_robotics:FetchPush-v4
algorithm: sac
envs_per_actor: 8
network: {hidden: [128, 128, 128]}
sac: {gamma: 0.95, batch_size: 256, target_rate: 0.01}
exploration: {random_steps: 500}
replay: {min_size: 500, samples_per_insert: 128}
eval: {every_steps: 0}
stop:
  steps: 30_000
