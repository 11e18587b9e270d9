# Names a coin that it saw six steps ago. No policy without a memory can earn more than 0.
env: recall
algorithm: r2d2
actors: 2
network: {hidden: [], lstm: 32}
stop:
  steps: 20_000
