"""Telling the user's own words from what Codex and its apps write in the user's name."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress

from agent.adapter import prompt_history, templates
from agent.adapter.events import with_questions
from agent.adapter.reader import Typed
from agent.adapter.records import MALFORMED, Record, enclosing_tag, optional, parts_of
from agent.adapter.templates import Template
from vault import files

_INJECTED = re.compile(
    r"\s*(?:# AGENTS\.md instructions[^\n]*\s*)?<(environment_context|user_instructions|INSTRUCTIONS|turn_aborted"
    r"|user_shell_command|subagent_notification|codex_internal_context|goal_context|hook_prompt|recommended_plugins"
    r"|in-app-browser-context)(?: [^>\n]*)?>.*?</\1>",
    re.DOTALL,
)
# Whole messages that Codex shows as the user's: from timers, other threads and skills.
_NOTICE_TAGS = ("heartbeat", "codex_delegation", "skill", "user_action", "task-notification", "teammate-message")
_AUTOMATION = re.compile(r"Automation: .*\nAutomation ID: ")
_SUMMARY_START = "Another language model started to solve this problem"
# What the model is told in the user's name without a tag, in rollouts that do not mark it.
_UNTAGGED = (
    _SUMMARY_START,
    "You are performing a CONTEXT CHECKPOINT",
    "You have exceeded the maximum number of tokens",
    "You were originally given instructions from a user",
    "# AGENTS.md instructions",
    "<image",
    "</image>",
    "Warning: apply_patch was requested via",
    "Warning: The maximum number of unified exec",
    "Warning: Your account was",
)
_REQUEST = re.compile(r"^## My request(?: for Codex)?:[ \t\r]*$", re.M)
_CONTEXT_START = re.compile(r"#{1,2} [^\n]{1,80}:\s*\n|<[\w-]+[ >]|The attached pasted text")
_IMAGE_CAPTION = re.compile(r"\nThe next image (?:shows|is untrusted|was attached)\b")
_COMMENT = re.compile(r"^## (?:User Comment|Comment|Requested annotation) \d+\n", re.M)
_ATTACHMENT = re.compile(r"^## (.+): (\S.*?[/\\]attachments[/\\](.+\.(?:txt|md)))\r?$", re.M)
_PLAN_START = re.compile(r"PLEASE IMPLEMENT THIS PLAN:|A previous agent produced the plan below[^\n]*")
_INIT_START = "Generate a file named AGENTS.md that serves as a contributor guide"
_PLACEHOLDER = r"((?<!\$)\$(?:[1-9]|[A-Z][A-Z0-9_]*))"
_TELLING_TEMPLATE = 40  # characters of fixed text, below which a user may well type the same
_LONGEST_PASTE = 16_000_000


def typed_parts(message: Record) -> Iterator[tuple[str, bool | None]]:
    """Each text of a message to the model, and whether a person typed it: None if it only looks as if not."""
    parts = parts_of(message["content"])
    kinds = (message.get("internal_chat_message_metadata_passthrough") or {}).get("content_item_kinds") or ()
    for part, kind in zip(parts, kinds if len(kinds) == len(parts) else ["unknown"] * len(parts), strict=True):
        if text := optional(part.get("text")).strip():
            if kind != "unknown":
                yield text, kind == "user.text" and not text.startswith(("<image ", "<image>", "</image>"))
            else:
                yield text, None if enclosing_tag(text) or text.startswith(_UNTAGGED) else True


def without_injected(text: str) -> str:
    while injected := _INJECTED.match(text):
        text = text[injected.end() :]
    return text.strip()


def is_notice(text: str) -> bool:
    return enclosing_tag(text) in _NOTICE_TAGS or bool(_AUTOMATION.match(text))


def request(text: str, home: str) -> tuple[str, bool]:
    """What the user wrote in a prompt that an app or an editor built, and whether some of it was pasted."""
    whole, text = text.strip(), without_injected(text)
    headings = list(_REQUEST.finditer(text))
    if not headings or not (_CONTEXT_START.match(text) or (text != whole and not headings[0].start())):
        return text, False
    # Selected text may hold the heading too. The apps go by the last.
    context, words = text[: headings[-1].start()], _IMAGE_CAPTION.split(text[headings[-1].end() :])[0].strip()
    pastes = [_pasted(label, path, below, home) for label, path, below in _ATTACHMENT.findall(context)]
    said = "\n\n".join(filter(None, [words, *_comments(context), *_annotations(context), *pastes]))
    return said or ", ".join(re.findall(r"^## (.+?): \S", context, re.M)), bool(pastes)


def _comments(context: str) -> Iterator[str]:
    """On lines of a diff or parts of a page, each after its place."""
    for block in _COMMENT.split(context)[1:]:
        about, _, comment = f"\n{block}".rpartition("\nComment:\n")
        place = ":".join(re.findall(r"^(?:File|Lines): (.+)", about.partition("\nDiff hunk:")[0], re.M))
        if about and (comment := re.split(r"^(?:# .*:|<in-app-browser-context.*)$", comment, flags=re.M)[0].strip()):
            yield f"{place}: {comment}" if place else comment


def _annotations(context: str) -> Iterator[str]:
    """On the agent's earlier words, which are shown as a quotation."""
    with suppress(*MALFORMED):
        for note in json.loads(context.partition("<response-annotations>")[2].partition("</response-annotations>")[0]):
            if comment := optional(note.get("annotation") or note.get("comment")).strip():
                yield f"> {' '.join(note['text'].split())}\n\n{comment}"


def _pasted(label: str, path: str, below: str, home: str) -> str:
    """The app keeps a long paste as a file. A path is captured text, so nothing outside that folder is opened."""
    folder = os.path.realpath(os.path.join(home, "attachments"))
    if home and path.replace("\\", "/").split("/attachments/")[0].endswith(("/.codex", os.path.basename(home))):
        file = os.path.realpath(os.path.join(folder, below.replace("\\", "/")))
        with suppress(OSError, ValueError):
            if file.startswith(folder + os.sep) and os.path.isfile(file) and os.path.getsize(file) <= _LONGEST_PASTE:
                return files.read_text(file).strip() or label
    return label.strip('"')


def answers(text: str) -> str:
    """The app sends the answers to a question that did not stop the turn as a message."""
    if (tag := enclosing_tag(text)) == "send_user_message_question_reply":
        with suppress(*MALFORMED):
            given = json.loads(text.removeprefix(f"<{tag}>").removesuffix(f"</{tag}>"))
            return with_questions((each["question"], each["answer"]) for each in given)
    return ""


def approved_plan(text: str) -> str:
    """The plan, if this is what the button under a proposed plan sends."""
    return text[start.end() :].strip() if (start := _PLAN_START.match(text)) else ""


def summary(text: str) -> str:
    return text.partition("\n")[2] if text.startswith(_SUMMARY_START) else text


def custom_prompts(home: str) -> list[Template]:
    folders = [f"{home}/prompts"] if home else []
    found = templates.in_folders(*folders, placeholder=_PLACEHOLDER, least_fixed=_TELLING_TEMPLATE)
    return [template._replace(name=f"prompts:{template.name}") for template in found]


def command_behind(text: str, time: str, history: list[Typed], custom: list[Template]) -> str:
    """The slash command that this prompt is the expansion of, if any. The rollout has only the expansion."""
    if (typed := prompt_history.command_behind(history, time, text)).startswith("/prompts:"):
        return typed
    return "/init" if text.startswith(_INIT_START) else templates.command_behind(custom, text)
