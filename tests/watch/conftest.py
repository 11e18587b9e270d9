import os
import subprocess
from pathlib import Path

import pytest
from browser import SECURED_HOST, Browser
from needs import need_program, need_root


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()


@pytest.fixture
def page(chromium):
    """A fresh tab, whose console must show no error."""
    chromium.new_tab()
    yield chromium
    chromium.evaluate("0")  # Collects the last events.
    assert chromium.errors == []


@pytest.fixture
def secured(greenroom):
    """Returns the HOST:PORT of a run that needs the token in `keys`, on a network of its own."""
    need_root()
    ip = need_program("ip")
    with Path("/proc/thread-self/ns/net").open() as before:
        os.unshare(os.CLONE_NEWNET)
        try:
            subprocess.run([ip, "link", "set", "lo", "up"], check=True)
            subprocess.run([ip, "address", "add", SECURED_HOST, "dev", "lo"], check=True)
            greenroom.run("credentials", "keys")
            address = f"{SECURED_HOST}:9400"
            flags = ["--credentials=keys", f"--metrics={address}"]
            greenroom.start_training("env_args.step_seconds=0.002", *flags)
            yield address
        finally:
            os.setns(before, os.CLONE_NEWNET)
