import pytest
from driver import Greenroom


@pytest.fixture
def greenroom(tmp_path):
    driver = Greenroom(tmp_path)
    yield driver
    driver.kill_all()
