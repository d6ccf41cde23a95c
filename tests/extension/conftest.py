import pytest
from playwright.sync_api import sync_playwright

from service.browser_host import registration
from tests.extension.chromium import REPOSITORY, Browser, bundled_editors
from tests.support import require


@pytest.fixture(scope="session")
def editors():
    require("chromium", str(REPOSITORY / "node_modules/.bin/esbuild"))
    return bundled_editors()


@pytest.fixture
def playwright():
    """For one test only: while it runs, no other event loop can."""
    with sync_playwright() as started:
        yield started


@pytest.fixture
def browser(editors, playwright, home):
    (home / ".config" / "chromium").mkdir(parents=True)
    registration.register()
    started = Browser(playwright, home, editors)
    yield started
    started.close()
    assert started.web.refused == []  # so nothing was sent, and nothing else was fetched
    assert started.errors == []
