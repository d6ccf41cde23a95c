"""The formats that `cv import` reads, with one module for each source."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from vault.importing import records
from vault.importing.formats import chatgpt, claude, contextvault, copilot, deepseek, document_files, gemini, perplexity
from vault.importing.items import Conversation, Item
from vault.importing.source_files import SourceFile


class Format(NamedTuple):
    name: str
    recognises: Callable[[SourceFile], bool]  # by its content, the file's `head`
    read: Callable[[SourceFile], Iterable[Item]]  # yields `Skipped` for one bad record, and raises for a bad file


def json_chats(name: str, keys: tuple[str, ...], convert: Callable[[records.Record], Conversation]) -> Format:
    """An export with one record for each chat. It is known by having a key for each pattern in `keys`."""
    return Format(name, lambda file: records.has_keys(file, *keys), lambda file: records.conversations(file, convert))


DOCUMENTS = [
    Format("pdf", document_files.is_pdf, document_files.read_pdf),
    Format("docx", document_files.is_docx, document_files.read_docx),
    Format("text", lambda file: True, document_files.read_text),
]
# The first that recognises a file reads it.
FORMATS = [
    Format("shared_thread", contextvault.is_share, contextvault.read_share),
    Format("memory_entry", contextvault.is_memory_entry, contextvault.read_memory_entry),
    Format("contextvault_session", contextvault.is_session, contextvault.read_session),
    Format("contextvault_extras", contextvault.is_extra, contextvault.read_extra),
    json_chats("claude", claude.KEYS, claude.conversation),
    json_chats("deepseek", deepseek.KEYS, deepseek.conversation),
    json_chats("chatgpt", chatgpt.KEYS, chatgpt.conversation),
    json_chats("perplexity", perplexity.KEYS, perplexity.conversation),
    Format("gemini", gemini.is_json, gemini.read_json),
    Format("gemini_html", gemini.is_html, gemini.read_html),
    Format("copilot", copilot.recognises, copilot.read),
    Format("claude_manifest", claude.is_manifest, claude.read_manifest),
    *DOCUMENTS,
]
