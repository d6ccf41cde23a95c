"""Masking secrets in text."""

import re


def redact(text: str) -> str:
    return re.sub(r"gh[pousr]_[A-Za-z0-9]{36,}", "[redacted:github-token]", text)
