import pytest
from browser import Browser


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
