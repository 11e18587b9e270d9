# A simulator that takes 100 ms for each step of its batch. bench/thousand.py adds the actors.
env: cartpole
env_args: {step_seconds: 0.1}
algorithm: impala
envs_per_actor: 8
impala:
  rollout_steps: 16
  batch_size: 16_000  # 125 chunks. By default it would have one for each of `actors`.
  entropy_weight: 0.03  # Chunks are 16 policies old, and with the default the policy may collapse.
replay: {shards: 2}
checkpoint: {every_seconds: 5}
