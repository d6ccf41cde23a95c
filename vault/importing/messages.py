"""What the chat sites have in common: a tree of messages, one branch of which is the conversation."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from vault import times
from vault.errors import CvError
from vault.events import MESSAGE_TYPES, Event, EventData, Session
from vault.importing.items import Conversation
from vault.store import chat_ids
from vault.store.text import in_a_fence

_SPEAKERS = {"human": "user", "assistant": "agent", "ai": "agent", "copilot": "agent", "system": "", "tool": ""}
_LAST_YEAR_IN_SECONDS = 1e11


class Message(NamedTuple):
    type: str  # user or agent, else what the site calls an author that cv does not know
    text: str
    time: str = ""
    model: str = ""
    is_report: bool = False  # shown in a widget, and not as a turn


class Node(NamedTuple):
    message: dict[str, Any]  # as the site has it
    parent: object
    time: str
    by_user: bool = False


def conversation(
    site: str,
    native_id: object,
    messages: Iterable[Message],
    *,
    title: object = "",
    started: str = "",
    whole: bool = False,
) -> Conversation:
    """Blank messages are dropped. A chat with no id is known by the time at which it started."""
    written = [message for message in messages if message.text.strip()]
    spoken = [message for message in written if message.type in MESSAGE_TYPES]
    unknown = [f"{site} author {message.type[:40]}" for message in written if message.type not in MESSAGE_TYPES]
    if not spoken:
        raise CvError("It holds no messages.")
    started = started or next((message.time for message in spoken if message.time), "")
    if not started and not native_id:
        raise CvError("It has neither an id nor a time, so it cannot be told from other chats.")
    events, reached = [], ""
    for message in spoken:
        reached = max(message.time, reached) or started or times.now()
        data: EventData = {"model": message.model} if message.model and message.type == "agent" else {}
        marks: EventData = {"report": True} if message.is_report else {}
        events.append(Event("", message.type, reached, message.text.strip("\n").rstrip(), {**data, **marks}))
    session = Session(
        chat_ids.chat_id(site, str(native_id or started)),
        site,
        title=text_of(title).strip(),
        started_at=started,
        kind="chat",
        native_id=str(native_id or ""),
        model=next((event.data["model"] for event in reversed(events) if "model" in event.data), ""),
        url=chat_ids.address(site, str(native_id)) if native_id and site != "perplexity" else "",  # its id is not in it
    )
    return Conversation(session, events, whole=whole, personal=True, unknown=unknown)


def active_branch(nodes: Mapping[str, Node], leaf: object) -> list[Node]:
    """The nodes from the root to the leaf, or else to the newest one. Nodes with no links are put in time order."""
    if not any(node.parent in nodes for node in nodes.values()) and not _are_first_prompts(nodes):
        if not all(node.time for node in nodes.values()):
            return list(nodes.values())
        return sorted(nodes.values(), key=lambda node: (node.time, not node.by_user))
    if leaf not in nodes:
        parents = {node.parent for node in nodes.values()}
        leaves = [key for key in nodes if key not in parents] or list(nodes)
        leaf = max(reversed(leaves), key=lambda key: nodes[key].time or _parents_time(nodes, key))
    branch: dict[str, Node] = {}
    while isinstance(leaf, str) and leaf in nodes and leaf not in branch:
        branch[leaf] = nodes[leaf]
        leaf = nodes[leaf].parent
    return list(branch.values())[::-1]


def _are_first_prompts(nodes: Mapping[str, Node]) -> bool:
    """An opening prompt that was edited before any answer came."""
    return bool(nodes) and all(node.by_user and node.parent for node in nodes.values())


def _parents_time(nodes: Mapping[str, Node], key: str) -> str:
    parent = nodes.get(str(nodes[key].parent))
    return parent.time if parent else ""


def speaker(author: object) -> str:
    """A message's type, from the site's word for its author. Empty for those who take no part in the dialogue."""
    word = text_of(author).strip().lower()
    return _SPEAKERS.get(word, word or "unnamed")


def time_of(value: object) -> str:
    """The stored form of ISO 8601 text, Unix seconds or milliseconds. Empty if it is none of them."""
    if isinstance(value, str) and re.fullmatch(r"\d{9,}(?:\.\d+)?", value):
        value = float(value)
    if isinstance(value, int | float) and value > _LAST_YEAR_IN_SECONDS:
        value /= 1000
    return times.iso_or(value, "") if value else ""


def text_of(value: object) -> str:
    return value if isinstance(value, str) else ""


def joined(parts: Iterable[object]) -> str:
    return "\n\n".join(part for part in parts if isinstance(part, str) and part.strip())


def fenced(code: str, language: str = "") -> str:
    return in_a_fence(code.strip("\n"), language)
