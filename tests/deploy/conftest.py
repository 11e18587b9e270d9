import pytest
from machines import Network


@pytest.fixture
def network(tmp_path):
    with Network(tmp_path) as made:
        yield made
