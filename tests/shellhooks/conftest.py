import pytest

from tests.shellhooks.shells import PROGRAMS, Shell


@pytest.fixture(params=PROGRAMS)
def program(request):
    return request.param


@pytest.fixture
def start(shop):
    """Starts shells in the project, and ends them after the test."""
    started = []

    def start_shell(*arguments, **options):
        started.append(Shell(*arguments, **options))
        return started[-1]

    yield start_shell
    for shell in started:
        shell.close()
