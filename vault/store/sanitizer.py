"""What happens to an event between its reader and the disk."""

import os
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from vault.events import FORGOTTEN_MARK, OUTPUT_TYPES, Event, Session
from vault.redaction import MARK_START, KnownSecrets, is_masked_form, redact, redact_together
from vault.redaction.views import TERMINAL_ESCAPE
from vault.store import own_commands
from vault.text.lines import as_title

# A brief's first and last lines, by which it is known when it comes back in a transcript.
BRIEF_START = "# ContextVault Prepared Context"
BRIEF_END = "(End of ContextVault brief.)"
# The same for a reply of the MCP server, which a script may print in the midst of other output.
REPLY_START = "# ContextVault Reply"
REPLY_END = "(End of ContextVault reply.)"
_FRAMES = {BRIEF_START: BRIEF_END, REPLY_START: REPLY_END}
# What a fail-over sends as the next agent's prompt. The user did not type it, so it is not stored as theirs.
CARRY_ON = "[ContextVault] The last agent stopped at its usage limit. Carry on with the task from where it stopped."
OWN_OUTPUT_STUB = "[output of cv, not kept]"
_CLIP_NOTE_LENGTH = 50

_OWN_TOOL = r"(?:mcp_+)?(?:cv|contextvault)[_.-]"
# The secrets that this process has recognised in each thread. They are never written down.
_by_session: dict[str, KnownSecrets] = {}


def clean_text(text: str) -> str:
    """Valid Unicode, with secrets masked."""
    return redact(_valid(text))


def _valid(text: str) -> str:
    if not text.isascii():
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace("\0", "\ufffd")


_clean_repeated = lru_cache(maxsize=256)(clean_text)


def clean_field(text: str) -> str:
    """As `clean_text`, for values that event after event repeats, such as a model's name."""
    return _clean_repeated(text) if len(text) < 200 else clean_text(text)


def clean_title(text: str) -> str:
    return as_title(clean_text(text))


def clean_event(event: Event) -> Event | None:
    """The event as it may be stored, at its full length, or None if it was only a brief of ours."""
    return next(iter(clean_together([event], "", len(event.text), KnownSecrets())), None)


def clean_together(events: Iterable[Event], root: str, output_limit: int, known: KnownSecrets) -> list[Event]:
    """As `clean_event`. A secret that is `known`, or is recognised in one of the events, is masked in all."""
    kept = [shaped for event in events if (shaped := _shaped(event, root))]
    mask_events(kept, known)
    for event in kept:
        if event.type in OUTPUT_TYPES:
            event.text = head_and_tail(event.text, output_limit)
    return kept


def mask_events(events: list[Event], known: KnownSecrets) -> None:
    """Give each event its masked text and data, and change nothing else. `known` gains their secrets."""
    for event, text in zip(events, redact_together((_valid(event.text) for event in events), known), strict=True):
        # A command line opens its event's text, so it needs no second look if that held nothing.
        command = event.data.get("command")
        if text == event.text and isinstance(command, str) and text.startswith(f"$ {command}"):
            event.data = _clean_value(event.data | {"command": ""}, known) | {"command": command}
        elif event.data:
            event.data = _clean_value(event.data, known)
        event.text = text


def thread_secrets(session_id: str, parent: str = "") -> KnownSecrets:
    """A fork or a sub-agent shares them with its parent."""
    if session_id not in _by_session:
        _by_session[session_id] = _by_session.setdefault(parent or session_id, KnownSecrets())
    return _by_session[session_id]


def learn_secrets(session_id: str, events: Iterable[Event]) -> None:
    """From events as their source has them, which need not be stored now."""
    redact_together((event.text for event in events), thread_secrets(session_id))


def mask_session(session: Session, events: list[Event], known: KnownSecrets) -> None:
    """By today's rules, for what was read from a file: a person or an earlier release may have written it."""
    mask_events(events, known)
    for name in ("title", "source", *session.DETAILS):
        setattr(session, name, _clean_value(getattr(session, name), known))


def differ_only_in_masks(stored: str, text: str) -> bool:
    """Whether they are one text, though the rules or the thread's secrets were not the same for both."""
    if MARK_START not in stored and MARK_START not in text:
        return False
    stored, text = clean_text(stored), clean_text(text)
    return is_masked_form(stored, text) or is_masked_form(text, stored)


def _shaped(event: Event, root: str) -> Event | None:
    """A copy without what cv itself printed, and with its path relative to the project."""
    text, data = event.text, event.data.copy()
    if event.type == "user" and text.strip('"\n ') == CARRY_ON:  # OpenCode puts a prompt in quotes
        return None
    for start, end in _FRAMES.items():
        if start in text and not (text := _without_framed(text, start, end)):
            return None
    if event.type == "command" and "cv" in (command := str(data.get("command", ""))):
        is_own = own_commands.prints_only_cv(command)
        if own_commands.forgets_text(command):
            data["command"] = f"cv forget --text {FORGOTTEN_MARK}"
            is_own = True  # the rest of the line may print the text too, as a search for it does
        if is_own:
            text = f"$ {data['command']}\n{OWN_OUTPUT_STUB}"
    elif event.type == "tool" and re.match(_OWN_TOOL, data.get("tool", "")):
        text = f"{data['tool']}\n{OWN_OUTPUT_STUB}"
    elif event.type == "tool" and isinstance(data.get("path"), str):  # an edit that failed
        data["path"] = _inside(root, _valid(data["path"]))
    elif event.type == "edit":
        data["path"] = _inside(root, _valid(data["path"]))
        text = f"{data['path']}\n{text}".rstrip()
    if event.type in OUTPUT_TYPES and "\x1b" in text:  # colours could split a word
        text = re.sub(TERMINAL_ESCAPE, "", text)
    return Event(event.id, event.type, event.time, text, data)


def _clean_value(value: Any, known: KnownSecrets) -> Any:
    if isinstance(value, dict):
        return {clean_field(key): _clean_value(item, known) for key, item in value.items()}
    if isinstance(value, list):
        return [_clean_value(item, known) for item in value]
    if not isinstance(value, str):
        return value
    return redact_together([_valid(value)], known)[0] if known else clean_field(value)


def without_markers(text: str) -> str:
    """Text that can stand inside a brief or a reply without seeming to start or end one."""
    for marker in (*_FRAMES, *_FRAMES.values()):
        text = text.replace(marker, marker.replace("Vault", " Vault"))
    return text


def _without_framed(text: str, start: str, end: str) -> str:
    """Words typed around a pasted brief are kept. So is a start line alone, which is talk about briefs."""
    kept, *starts = text.split(start)
    for part in starts:
        _, ended, rest = part.partition(end)
        kept += rest if ended else start + part
    return text if kept == text else kept.strip()


def _inside(root: str, path: str) -> str:
    if root and os.path.isabs(path):
        for candidate in (os.path.normpath(path), os.path.realpath(path)):
            if candidate.startswith(root + os.sep):
                return candidate[len(root) + 1 :]
    return path


def head_and_tail(text: str, limit: int) -> str:
    if len(text) <= limit + _CLIP_NOTE_LENGTH:  # so that an imported event is not clipped twice
        return text
    half = limit // 2
    return f"{text[:half]}\n[… {len(text) - 2 * half:,} characters left out …]\n{text[-half:]}"
