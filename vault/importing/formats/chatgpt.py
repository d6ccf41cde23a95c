"""ChatGPT's export. The site's own endpoint returns one chat of the same shape."""

import json
import re

from vault.importing import messages, records
from vault.importing.items import Conversation
from vault.importing.messages import Message, Node, text_of, time_of
from vault.importing.records import Record

KEYS = ("mapping", "create_time|current_node|author")
_NOT_DIALOGUE = ("user_editable_context", "model_editable_context", "thoughts", "reasoning_recap")
_MARK = re.compile("( ?)\ue200([^\ue200-\ue202]*)\ue202?([^\ue200\ue201]*)\ue201")
_ENTITY_NAME = re.compile(r'\s*\[\s*"[^"]*"\s*,\s*("(?:[^"\\]|\\["\\/nt]|\\u\w{4})*")')
_LEFTOVERS = re.compile("[\ue200-\ue206]|【\\d+(?::\\d+)?†[^【】\n]*】")


def conversation(chat: Record) -> Conversation:
    mapping = {key: node for key, node in (chat.get("mapping") or {}).items() if node}
    parents = {child: key for key, node in mapping.items() for child in node.get("children") or ()}
    nodes, spoken = {}, []
    for key, node in mapping.items():
        message = _shown_message(node.get("message") or {})
        nodes[key] = Node(message, node.get("parent") or parents.get(key), time_of(message.get("create_time")))
    for node in messages.active_branch(nodes, chat.get("current_node")):
        if speaker := _speaker(message := node.message):
            model = text_of(_metadata(message).get("model_slug"))
            spoken.append(Message(speaker, _text(message), node.time, model, is_report="is_report" in message))
    native_id, started = chat.get("conversation_id") or chat.get("id"), time_of(chat.get("create_time"))
    return messages.conversation("chatgpt", native_id, spoken, title=chat.get("title"), started=started, whole=True)


def _metadata(message: Record) -> Record:
    return message.get("metadata") or {}


def _shown_message(message: Record) -> Record:
    """Deep research shows its report in a widget, whose state is JSON text in a hidden message of a tool."""
    try:
        state = _metadata(message)["chatgpt_sdk"]["widget_state"]
        report = (json.loads(state) if isinstance(state, str) else state)["report_message"]
        return {
            "is_report": True,
            "author": {"role": "assistant"},
            "content": dict(report["content"]),
            "create_time": message.get("create_time"),
        }
    except records.SHAPE_ERRORS:
        return message


def _speaker(message: Record) -> str | None:
    if _metadata(message).get("is_visually_hidden_from_conversation"):
        return None
    if message.get("recipient") not in (None, "all") and not _canvas(message):
        return None
    return messages.speaker((message.get("author") or {}).get("role"))


def _text(message: Record) -> str:
    return _canvas(message) or _without_marks(_content(message))


def _content(message: Record) -> str:
    content = message.get("content") or {}
    if content.get("content_type") in _NOT_DIALOGUE:
        return ""
    if content.get("content_type") == "code" and text_of(content.get("text")):
        return messages.fenced(content["text"], text_of(content.get("language")).replace("unknown", ""))
    parts = content.get("parts") or [content.get("text")]
    parts = parts if isinstance(parts, list) else [parts]
    return messages.joined(part.get("text") if isinstance(part, dict) else part for part in parts)


def _canvas(message: Record) -> str:
    """Code or prose written on the canvas, which the user sees though it is addressed to a tool."""
    if message.get("recipient") != "canmore.create_textdoc":
        return ""
    content = message.get("content") or {}
    try:
        canvas = json.loads(content.get("text") or content["parts"][0])
        language = text_of(canvas.get("type")).partition("code/")[2]
        return messages.joined([canvas.get("name"), messages.fenced(canvas["content"], language)])
    except records.SHAPE_ERRORS:  # the model wrote this JSON, and may have been stopped halfway
        return ""


def _without_marks(text: str) -> str:
    return text if text.isascii() else _LEFTOVERS.sub("", _MARK.sub(_shown, text))


def _shown(mark: re.Match[str]) -> str:
    """What the page shows in the place of an inline mark. Citations and widgets leave nothing."""
    space, kind, payload = mark.groups()
    if kind.endswith("entity") and (name := _ENTITY_NAME.match(payload)):
        return space + str(json.loads(name[1], strict=False))
    if kind in ("url", "link_title", "video"):
        return space + payload.partition("\ue202")[0]
    return space if mark.string[mark.end() : mark.end() + 1].isalnum() else ""
