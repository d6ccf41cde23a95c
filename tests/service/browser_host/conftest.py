import pytest

from tests.service.browser_host.host import Host


@pytest.fixture
def host():
    started = Host()
    yield started
    started.process.communicate(timeout=30)
    assert started.process.returncode == 0
