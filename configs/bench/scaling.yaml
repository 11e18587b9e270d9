# A simulator that takes 10 ms for each step of its batch, and no processor time. bench/scaling.py
# sets the number of actors.
env: cartpole
env_args: {step_seconds: 0.01}
algorithm: impala
envs_per_actor: 8
impala:
  rollout_steps: 16
