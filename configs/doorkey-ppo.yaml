# MiniGrid's key and door, from the agent's own view. It needs `pip install minigrid`.
env: gym:minigrid:MiniGrid-DoorKey-6x6-v0
algorithm: ppo
preset: vectors
actors: 2
envs_per_actor: 16
network: {ignore: [mission], encoder: flatten, hidden: [128, 64], activation: relu}
ppo:
  rollout_steps: 64
  epochs: 4
  batch_size: 256
  learning_rate: {start: 1e-3, end: 0}
  entropy_weight: 0.01
stop:
  steps: 300_000
