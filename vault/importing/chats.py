"""Ids of browser chats, the same whichever way a chat arrives."""

import re

from vault import ids
from vault.store.markdown import CHAT_PREFIX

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


def chat_id(site: str, native_id: str) -> str:
    return CHAT_PREFIX + ids.stable_id(site, native_id)


def site_and_id(url: str) -> tuple[str, str]:
    """Either is empty where the address does not tell."""
    for site, (hosts, path) in _SITES.items():
        if found := re.match(rf"https?://(?:www\.)?(?:{hosts})(?:{path}([\w.-]+)|[/?#]|$)", url, re.IGNORECASE):
            return site, found[1] or ""
    return "", ""
