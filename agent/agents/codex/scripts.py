"""The tool calls in the JavaScript that Codex's models write, as far as their arguments are literals."""

import json
import re
from collections.abc import Iterator
from typing import Any

_STRING = r""""(?>(?:[^"\\\n]|\\.)*)"|'(?>(?:[^'\\\n]|\\.)*)'|`(?>(?:[^`\\]|\\.)*)`"""
_CALL = re.compile(rf"//[^\n]*|\b(?:const|let|var)\s++(\w++)\s*+=|\btools\.(\w++)\(|{_STRING}", re.DOTALL)
_TOKEN = re.compile(rf"\s*+({_STRING}|[\w.$-]++|[\[\]{{}}:,])", re.DOTALL)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}


def calls(script: str) -> Iterator[tuple[str, Any]]:
    """Each tool's name and argument, which is None where it is computed."""
    constants: dict[str, Any] = {}
    for match in _CALL.finditer(script):
        if match[1]:
            constants[match[1]] = _literal(script, match.end(), constants)
        elif match[2]:
            yield match[2], _literal(script, match.end(), constants)


def _literal(script: str, position: int, constants: dict[str, Any]) -> Any:
    """Rewrites the literal as JSON, token by token."""
    parts: list[str] = []
    depth = 0
    while match := _TOKEN.match(script, position):
        token, position = match[1], match.end()
        following = script[position : position + 20].lstrip()[:1]
        if token[0] in "\"'`":
            if following in ("+", ".") or (token[0] == "`" and re.search(r"(?<!\\)\$\{", token)):
                return None
            token = json.dumps(_ESCAPE.sub(_unescape, token[1:-1]))
        elif token in "[{":
            depth += 1
        elif token in "]}":
            depth -= 1
            if parts[-1:] == [","]:
                parts.pop()
        elif following == ":":
            token = json.dumps(token)
        elif token in constants:
            token = json.dumps(constants[token])
        parts.append(token)
        if depth <= 0:
            break
    try:
        return json.loads("".join(parts))
    except ValueError:
        return None


def _unescape(match: re.Match[str]) -> str:
    return chr(int(match[1][1:], 16)) if len(match[1]) > 1 else _ESCAPED.get(match[1], match[1])
