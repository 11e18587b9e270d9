# Drives Gymnasium's taxi, and never tries a move that its action mask rules out.
env: gym:Taxi-v3
algorithm: dqn
actors: 2
network: {hidden: [64]}
dqn:
  gamma: 0.95
  n_step: 1
  learning_rate: 2e-3
replay:
  samples_per_insert: 8
eval:
  every_steps: 20_000
stop:
  steps: 120_000
