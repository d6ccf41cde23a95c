"""The chat sites that the extension works on. Their selectors are in extension/sites.js."""

from typing import NamedTuple

from vault.errors import UsageError
from vault.settings import settings


class Site(NamedTuple):
    title: str
    new_chat: str  # its address


SITES = {
    "chatgpt": Site("ChatGPT", "https://chatgpt.com/"),
    "claude": Site("Claude", "https://claude.ai/new"),
    "gemini": Site("Gemini", "https://gemini.google.com/app"),
    "perplexity": Site("Perplexity", "https://www.perplexity.ai/"),
    "poe": Site("Poe", "https://poe.com/"),
    "deepseek": Site("DeepSeek", "https://chat.deepseek.com/"),
    "copilot": Site("Copilot", "https://copilot.microsoft.com/"),
}
# What `cv switch` calls them. Three share their plain name with an agent.
TYPED = {
    "chatgpt": "chatgpt",
    "claude.ai": "claude",
    "gemini.google.com": "gemini",
    "perplexity": "perplexity",
    "poe": "poe",
    "deepseek": "deepseek",
    "copilot.com": "copilot",
}
BRIEF_TARGET = "chatgpt"  # the shape for a reader with no shell and no files
_COPILOT_TOKENS = 2400  # its composer takes about 10,000 characters
_USUAL_TOKENS = 6000  # a free plan's window may hold only 8,000, the answer included


def named(typed: str) -> str:
    """The site that a name or address means to `cv switch`, or nothing."""
    hosts = {_host(address): site for site, (_, address) in SITES.items()}
    return (TYPED | hosts).get(_host(typed), "")


def checked(site: str) -> str:
    if site not in SITES:
        raise UsageError(f"'{site}' is none of the sites {', '.join(SITES)}.")
    return site


def budget(site: str, asked_for: int | None = None) -> int:
    """The tokens of a brief that the site takes whole, unless the user asks for another size."""
    wanted = min(settings().brief.budget, _USUAL_TOKENS) if asked_for is None else asked_for
    return min(wanted, _COPILOT_TOKENS) if site == "copilot" else wanted


def _host(address: str) -> str:
    return (address.split("/")[2] if address.startswith("https://") else address).lower().removeprefix("www.")
