# Throughput with the Nature CNN, in batches of 256. It is far too short to learn the game.
# bench/compare runs it. It needs `pip install ale-py`.
env: gym:ALE/Pong-v5
algorithm: impala
actors: 2
envs_per_actor: 8
network:
  hidden: []
impala:
  rollout_steps: 16
  max_lag: 4
  learning_rate: 4e-4
  entropy_weight: 0.01
  normalize_rewards: false
  reward_clipping: clamp_one
stop:
  steps: 12_000
