"""DeepSeek's export, and the reply of the site's own endpoint."""

from vault.importing import messages
from vault.importing.items import Conversation
from vault.importing.messages import Message, Node, text_of, time_of
from vault.importing.records import Record

KEYS = ("mapping", "fragments|inserted_at")
_SPEAKERS = {"REQUEST": "user", "RESPONSE": "agent"}


def conversation(chat: Record) -> Conversation:
    """From a chat of the export, or the whole reply of `history_messages`."""
    if "data" in chat:
        reply = chat["data"]["biz_data"]
        chat, leaf = reply["chat_session"], reply["chat_session"].get("current_message_id")
        nodes = {str(each["message_id"]): _node(each, each.get("parent_id")) for each in reply["chat_messages"]}
    else:
        mapping, leaf = chat.get("mapping") or {}, chat.get("current_node")
        nodes = {key: _node(each.get("message") or {}, each.get("parent")) for key, each in mapping.items()}
    spoken = [
        Message(speaker, _text(node.message, kind), node.time, text_of(node.message.get("model")))
        for node in messages.active_branch(nodes, str(leaf))
        for kind, speaker in _SPEAKERS.items()
    ]
    native_id, started = chat.get("id") or chat.get("conversation_id"), time_of(chat.get("inserted_at"))
    return messages.conversation("deepseek", native_id, spoken, title=chat.get("title"), started=started, whole=True)


def _node(message: Record, parent: object) -> Node:
    return Node(message, str(parent), time_of(message.get("inserted_at")))


def _text(message: Record, kind: str) -> str:
    if not message.get("fragments") and (role := text_of(message.get("role")).upper()):
        return text_of(message.get("content")) if (role == "USER") == (kind == "REQUEST") else ""
    return messages.joined(part.get("content") for part in message.get("fragments") or () if part.get("type") == kind)
