import os
import re

import pytest

from vault.brief.prepare import prepare
from vault.index.database import open_index
from vault.projects import registry


class Text(str):
    """A brief, with its sections by heading."""

    def under(self, heading):
        return dict(re.findall(r"(?ms)^## ([^\n]+)\n(.*?)\n\n", self)).get(heading, "")


@pytest.fixture
def brief(shop):
    def make(**options):
        project = registry.find(os.getcwd())
        made = prepare(open_index([project]), project, os.getcwd(), **options)
        return made and Text(made.text)

    return make
