"""Ids of browser chats, the same whichever way a chat arrives."""

import os
import re

from vault import files, ids, paths
from vault.store.markdown import CHAT_PREFIX, split_front_matter

# Each site's hosts, and the path before a chat's id.
_SITES = {
    "chatgpt": (r"chatgpt\.com|chat\.openai\.com", r"(?:/g/[^/]+)?/c/"),
    "claude": (r"claude\.ai", "/chat/"),
    "gemini": (r"gemini\.google\.com", r"(?:/u/\d+)?/(?:app|gem/[^/]+)/"),
    "deepseek": (r"chat\.deepseek\.com", "/a/chat/s/"),
    "perplexity": (r"perplexity\.ai", "/search/(?!new\\b)"),
    "poe": (r"poe\.com", "/chat/"),
    "copilot": (r"copilot\.microsoft\.com|copilot\.com", "/chats/"),
    "grok": (r"grok\.com", "/(?:c|chat)/"),
}
_OWN_NAME = re.compile(rf"{CHAT_PREFIX}[0-9a-z]{{12}}\.md")
_HEAD_BYTES = 8192


def chat_id(site: str, native_id: str) -> str:
    return CHAT_PREFIX + ids.stable_id(site, native_id)


def site_and_id(url: str) -> tuple[str, str]:
    """Either is empty where the address does not tell."""
    for site, (hosts, path) in _SITES.items():
        if found := re.match(rf"https?://(?:www\.)?(?:{hosts})(?:{path}([\w.-]+)|[/?#]|$)", url, re.IGNORECASE):
            return site, found[1] or ""
    return "", ""


def placed_by_hand() -> dict[str, str]:
    """The files that ContextVault's extension saved and the user put in a vault, by the id that an import gives."""
    found = {}
    for folder in (paths.vaults(vault, paths.CHATS) for vault in files.names_in(paths.vaults())):
        for name in sorted(name for name in files.names_in(folder) if not _OWN_NAME.fullmatch(name)):
            if name.lower().endswith(".md") and os.path.isfile(path := os.path.join(folder, name)):
                with open(path, "rb") as file:
                    fields, _ = split_front_matter(file.read(_HEAD_BYTES).decode(errors="replace"))
                site, native_id = site_and_id(fields.get("url", ""))
                if native_id and "cv_format" not in fields:
                    found[chat_id(site, native_id)] = path
    return found
