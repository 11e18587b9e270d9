import pytest
from needs import need_torch


@pytest.fixture
def greenroom(greenroom):
    need_torch(greenroom.environment)
    return greenroom


@pytest.fixture(scope="session")
def torch():
    need_torch()
    import torch

    torch.set_num_threads(1)
    return torch
