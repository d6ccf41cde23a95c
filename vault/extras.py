"""Libraries that the default install leaves out."""

import json
import os
import shlex
from importlib import import_module, metadata
from typing import Any
from urllib.parse import unquote, urlsplit

from vault.errors import CvError

DISTRIBUTION = "contextvault-agent"


def load(module: str, extra: str, purpose: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise CvError(f"{purpose} needs cv's `{extra}` extra. Add it with: {install_command(extra)}") from None


def install_command(extra: str) -> str:
    """For the checkout that this cv was installed from."""
    origin = json.loads(metadata.distribution(DISTRIBUTION).read_text("direct_url.json") or "{}")
    root = unquote(urlsplit(origin.get("url", "")).path) if "dir_info" in origin else ""
    if os.path.isfile(uv := os.path.join(root, "scripts", "uv")) and root:
        return shlex.join([uv, "tool", "install", "--compile-bytecode", f"{root}[{extra}]"])
    return f"scripts/uv tool install --compile-bytecode '.[{extra}]' (in a checkout of cv)"
