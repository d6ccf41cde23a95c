"""Claude's export. The site's own endpoint returns one chat of the same shape, with its leaf and model."""

import os
import re
from collections.abc import Iterator

from vault.errors import CvError
from vault.importing import messages, records
from vault.importing.items import Conversation, Item
from vault.importing.messages import Message, Node, text_of, time_of
from vault.importing.records import Record
from vault.importing.source_files import Skipped, SourceFile

KEYS = ("chat_messages", "uuid|sender")
_THINKING = re.compile(r"<antThinking>.*?(?:</antThinking>\s*|\Z)", re.DOTALL)
_ARTIFACT = re.compile(r"<antArtifact\b([^<>]*)>(.*?)(?:</antArtifact>|\Z)", re.DOTALL)
_FILLER = re.compile(r"(?:```\n)?This block is not supported on your current device yet\.(?:\n```)?\n*")


def conversation(chat: Record) -> Conversation:
    nodes = {}
    for number, message in enumerate(filter(None, chat.get("chat_messages") or ())):
        key, parent = text_of(message.get("uuid")) or str(number), message.get("parent_message_uuid")
        nodes[key] = Node(message, parent, time_of(message.get("created_at")), by_user=_speaker(message) == "user")
    spoken = [
        Message(speaker, _text(node.message), node.time, text_of(chat.get("model")))
        for node in messages.active_branch(nodes, chat.get("current_leaf_message_uuid"))
        if (speaker := _speaker(node.message))
    ]
    native_id, started = chat.get("uuid"), time_of(chat.get("created_at"))
    return messages.conversation("claude", native_id, spoken, title=chat.get("name"), started=started, whole=True)


def _speaker(message: Record) -> str:
    return messages.speaker(message.get("sender"))


def _text(message: Record) -> str:
    content = message.get("content")
    blocks = [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []
    text = messages.joined(map(_block, blocks))
    # The flat text also holds the thinking, so it stands in only where there was none.
    if not text:
        text = _FILLER.sub("", text_of(message.get("text")))
        for block in blocks:
            text = text.replace(text_of(block.get("thinking")), "")
    if "<ant" in text and _speaker(message) == "agent":
        text = _ARTIFACT.sub(_inline_artifact, _THINKING.sub("", text))
    attached = [
        _titled(attachment.get("file_name"), attachment.get("extracted_content"))
        for attachment in message.get("attachments") or ()
        if isinstance(attachment, dict)
    ]
    return messages.joined([text, *attached])


def _block(block: Record) -> str:
    """Its text, or the artifact or file that it writes."""
    if block.get("type") == "text":
        return text_of(block.get("text"))
    given = block.get("input")
    if block.get("type") != "tool_use" or not isinstance(given, dict):
        return ""
    if "artifact" in text_of(block.get("name")):
        return _titled(given.get("title"), given.get("content") or given.get("new_str"), given.get("language"))
    return _titled(given.get("path"), given.get("file_text"))


def _inline_artifact(tag: re.Match[str]) -> str:
    attributes = dict(re.findall(r'\b(title|language)="([^"]*)"', tag[1]))
    return _titled(attributes.get("title"), tag[2], attributes.get("language"))


def _titled(title: object, content: object, language: object = "") -> str:
    body = text_of(content)
    return messages.joined([title, messages.fenced(body, text_of(language))]) if body.strip() else ""


def is_manifest(file: SourceFile) -> bool:
    """Claude may send a list of archives instead of an export. Its links need a login, and are never fetched."""
    return records.has_keys(file, "data_files", "export_url")


def read_manifest(file: SourceFile) -> Iterator[Item]:
    try:
        listed = [part for manifest in records.records(file) for part in manifest["data_files"]]
        needed = [str(part["filename"]) for part in listed if part.get("category") == "conversations"]
    except records.SHAPE_ERRORS:
        raise CvError("It is not laid out as Claude's list of archives is. Import the archives themselves.") from None
    folder = os.path.dirname(file.name) or "."
    beside = set(file.folder.names or os.listdir(folder))  # only a file named by its path comes without them
    if missing := [name for name in needed if not {name, name.removesuffix(".zip")} & beside]:
        yield Skipped(
            file.name,
            f"It only lists the parts of a Claude export. Download {', '.join(missing)} from its links while you are "
            "logged in to Claude, put them beside it, and import the folder.",
        )
    elif not file.folder.names:
        yield Skipped(file.name, f"It only lists the parts of a Claude export. Import their folder, {folder}.")
