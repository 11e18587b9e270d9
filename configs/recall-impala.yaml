# Names a coin that it saw six steps ago. No policy without a memory can earn more than 0.
env: recall
algorithm: impala
actors: 2
envs_per_actor: 8
network: {hidden: [], lstm: 32}
impala:
  learning_rate: 3e-3
stop:
  steps: 100_000
