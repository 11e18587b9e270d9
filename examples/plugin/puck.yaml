env: plugin:libpuck.so
env_args: {friction: 0.2}
log_info: [parked]
algorithm: ppo
stop: {steps: 100_000}
