import pytest


@pytest.fixture
def greenroom(greenroom):
    greenroom.write_config("env: python:games:Stones\nalgorithm: ppo\nenvs_per_actor: 8\n")
    return greenroom
