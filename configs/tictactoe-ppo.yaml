# Never loses at PettingZoo's tic-tac-toe. The entropy bonus keeps every opening in its games.
env: python:pettingzoo.classic.tictactoe_v3:env
algorithm: ppo
actors: 2
envs_per_actor: 32
self_play: {pool: 20}
network: {hidden: [128, 128], activation: relu}
ppo:
  rollout_steps: 32
  epochs: 4
  batch_size: 512
  gamma: 1
  lambda: 0.5
  learning_rate: {start: 3e-3, end: 0}
  entropy_weight: 0.2
  max_lag: 2
stop:
  steps: 800_000
