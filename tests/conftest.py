import os
from pathlib import Path

import pytest
from driver import Greenroom

ALL_SKIPPED = 77  # CTest's SKIP_RETURN_CODE.

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@pytest.fixture
def greenroom(tmp_path):
    driver = Greenroom(tmp_path)
    yield driver
    driver.kill_all()


def pytest_sessionfinish(session, exitstatus):
    """Leaves the reasons for skips where `./run test` finds them, as CTest hides them."""
    stats = session.config.pluginmanager.get_plugin("terminalreporter").stats
    skips = {
        f"  {report.nodeid.partition('::')[0]}: {report.longrepr[2].removeprefix('Skipped: ')}\n"
        for report in stats.get("skipped", [])
    }
    if skips and (log := os.environ.get("GREENROOM_SKIP_LOG")):
        with Path(log).open("a") as file:
            file.writelines(sorted(skips))
    if skips and exitstatus == 0 and "passed" not in stats:
        session.exitstatus = ALL_SKIPPED
