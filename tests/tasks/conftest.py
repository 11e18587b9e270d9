import pytest


@pytest.fixture
def greenroom(greenroom):
    greenroom.write_config(
        "env: python:tasks:Echo\nalgorithm: ppo\nenvs_per_actor: 4\nnetwork: {hidden: [8]}\n"
        "ppo: {rollout_steps: 16, epochs: 1, learning_rate: 1e-3}\n"
    )
    return greenroom
