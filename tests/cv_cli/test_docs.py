import re
import shlex

import pytest

from cv_cli import dispatch
from cv_cli.commands import NAMES
from tests.cv_cli.reference import reference
from tests.support import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]


def example_lines(page):
    """The `cv` commands in a page's code blocks, without comments, pipes and redirections."""
    for block in re.findall(r"(?ms)^```(?:sh)?\n(.*?)^```", page.read_text()):
        for command in re.findall(r"(?m)(?:^|\| )cv ([a-z].*?)(?: {2,}.*| [#|>&].*)?$", block):
            yield shlex.split(command)


def test_the_reference_is_that_of_the_commands():
    assert (REPOSITORY / "docs" / "commands.md").read_text() == reference(), "run scripts/command-reference"


def test_every_command_is_listed_on_one_screen(cv):
    modules = {path.stem.rstrip("_") for path in (REPOSITORY / "cv_cli" / "commands").glob("[a-z]*.py")}
    screen = cv("--help").stdout
    assert modules == set(NAMES) <= set(screen.split())
    assert len(screen.splitlines()) < 24
    assert max(map(len, screen.splitlines())) <= 80


@pytest.mark.parametrize("name", NAMES)
def test_a_commands_help_has_an_example(name):
    assert f"cv {name}" in dispatch.parser_for(name).format_help().partition("Example:")[2]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_use_real_commands_and_flags(page):
    for name, *arguments in example_lines(page):
        assert name in NAMES
        dispatch.parse(dispatch.parser_for(name), arguments)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
