import shutil
import subprocess
import sys

import pytest
from driver import BINARY, ROOT
from machines import Network
from needs import need_root


@pytest.fixture
def network(tmp_path):
    with Network(tmp_path) as made:
        yield made


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """What the Dockerfile puts in /opt/greenroom, made by the same command."""
    need_root()
    folder = tmp_path_factory.mktemp("image")
    folder.chmod(0o755)
    environment = {"PYTHONPATH": ROOT / "deploy", "GREENROOM_BINARY": BINARY, "PATH": "/usr/bin"}
    subprocess.run([sys.executable, "-m", "launcher.build", folder], env=environment, check=True)
    yield folder
    shutil.rmtree(folder)
