"""Ids of browser chats, the same whichever way a chat arrives."""

import base64
import os
import re
from uuid import UUID

from vault import files, ids, paths
from vault.store.markdown import split_front_matter

# Each site's usual address before a chat's id, then patterns for all its hosts and paths.
_SITES = {
    "chatgpt": ("chatgpt.com/c/", r"chatgpt\.com|chat\.openai\.com", r"(?:/g/[^/]+)?/c/"),
    "claude": ("claude.ai/chat/", r"claude\.ai", "/chat/"),
    "gemini": ("gemini.google.com/app/", r"gemini\.google\.com", r"(?:/u/\d+)?/(?:app|gem/[^/]+)/"),
    "deepseek": ("chat.deepseek.com/a/chat/s/", r"chat\.deepseek\.com", "/a/chat/s/"),
    "perplexity": ("www.perplexity.ai/search/", r"perplexity\.ai", "/search/(?!new\\b)"),
    "poe": ("poe.com/chat/", r"poe\.com", "/chat/"),
    "copilot": ("copilot.microsoft.com/chats/", r"copilot\.microsoft\.com|copilot\.com", "/chats/"),
    "grok": ("grok.com/c/", r"grok\.com", "/(?:c|chat)/"),
}
ALIASES = ".aliases"  # in the personal vault: a file for each other id of a chat, which holds its own
# Perplexity ends an address with the first entry's UUID, in base 64, after the words of its prompt.
_PACKED_UUID = re.compile(r"(?:.*-)?([A-Za-z0-9._]{22})")
_OWN_NAME = re.compile(rf"{ids.CHAT_PREFIX}[0-9a-z]{{12}}\.md")
_HEAD_BYTES = 8192


def chat_id(site: str, native_id: str) -> str:
    return ids.CHAT_PREFIX + ids.stable_id(site, native_id)


def address(site: str, native_id: str) -> str:
    return f"https://{_SITES[site][0]}{native_id}" if site in _SITES else ""


def site_and_id(url: str) -> tuple[str, str]:
    """Either is empty where the address does not tell."""
    for site, (_, hosts, path) in _SITES.items():
        if found := re.match(rf"https?://(?:www\.)?(?:{hosts})(?:{path}([\w.-]+)|[/?#]|$)", url, re.IGNORECASE):
            native_id = found[1] or ""
            return site, _unpacked(native_id) if site == "perplexity" else native_id
    return "", ""


def id_at(url: str) -> str:
    """Of the chat at this address, or nothing."""
    site, native_id = site_and_id(url)
    return native_id and chat_id(site, native_id)


def _unpacked(slug: str) -> str:
    if not (packed := _PACKED_UUID.fullmatch(slug)):
        return slug
    return str(UUID(bytes=base64.b64decode(f"{packed[1]}==", altchars="._")))


def placed_by_hand() -> dict[str, str]:
    """The files that ContextVault's extension saved and the user put in a vault, by the id that an import gives."""
    found = {}
    for folder in (paths.vaults(vault, paths.CHATS) for vault in files.names_in(paths.vaults())):
        for name in sorted(name for name in files.names_in(folder) if not _OWN_NAME.fullmatch(name)):
            if name.lower().endswith(".md") and os.path.isfile(path := os.path.join(folder, name)):
                fields, _ = split_front_matter(files.read_bytes(path, _HEAD_BYTES).decode(errors="replace"))
                if (id := id_at(fields.get("url", ""))) and "cv_format" not in fields:
                    found[id] = path
    return found
