"""Naming models, and switching them off. A key goes to the keyring and nowhere else."""

import re
from collections.abc import Callable, Iterator

from vault import keyring_store
from vault.errors import CvError, UsageError
from vault.llm import model_choice, ollama, tasks
from vault.llm.hosted import KEYRING_SERVICE, PROVIDERS
from vault.llm.transport import is_loopback
from vault.redaction import redact
from vault.settings import config_file, settings

OLLAMA, EMBEDDINGS = "ollama", "embeddings"
KINDS = (OLLAMA, EMBEDDINGS, *PROVIDERS)
_SETTING = {OLLAMA: "models.ollama_model", EMBEDDINGS: "models.embedding_model"}
_DEFAULT = {OLLAMA: ollama.DEFAULT_MODEL, EMBEDDINGS: ollama.DEFAULT_EMBEDDING_MODEL}


def use_ollama(kind: str, model: str = "", url: str = "") -> None:
    """`kind` is OLLAMA or EMBEDDINGS."""
    _refuse_key(model)
    config_file.save({_SETTING[kind]: model or _DEFAULT[kind]} | ({"models.ollama_url": url} if url else {}))


def use_hosted(provider: str, model: str, url: str, read_key: Callable[[], str]) -> None:
    """An empty key keeps the one that the keyring holds. The key of a provider that is no longer named goes."""
    _refuse_key(model)
    fields = {"provider": provider, "hosted_model": model or PROVIDERS[provider].default_model, "hosted_url": url}
    url = config_file.validate({"models": fields}, "That value").models.hosted_url
    if url.lower().startswith("http:") and not is_loopback(url):
        raise UsageError("A key must not travel unencrypted. Give an https:// address.")
    before, api = model_choice.named_hosted(), PROVIDERS[provider](model, url)
    try:
        known = keyring_store.get(KEYRING_SERVICE, api.key_name)
    except CvError as error:
        raise CvError(f"{error} A key is kept only there. `cv models use ollama` needs no key.") from None
    key = read_key().strip().strip("\"'") or known or ""
    if not re.fullmatch(r"[!-~]{8,1000}", key):
        raise UsageError("That is no API key: one is a single line with no spaces. Nothing was changed.")
    keyring_store.put(KEYRING_SERVICE, api.key_name, key)
    config_file.save({f"models.{name}": value or None for name, value in fields.items()})
    if before and before.key_name != api.key_name:
        keyring_store.remove(KEYRING_SERVICE, before.key_name)


def switch_off(kinds: list[str]) -> None:
    changes: dict[str, object] = {_SETTING[kind]: None for kind in kinds if kind in _SETTING}
    hosted = model_choice.named_hosted() if settings().models.provider in kinds else None
    if hosted:
        changes |= dict.fromkeys(("models.provider", "models.hosted_model", "models.hosted_url"))
    config_file.save(changes)
    try:
        if hosted:
            keyring_store.remove(KEYRING_SERVICE, hosted.key_name)
    except CvError as error:
        raise CvError(f"It is off, but its key is still in the keyring, as {KEYRING_SERVICE}. {error}") from None


def try_each() -> Iterator[tuple[str, str]]:
    """Each model's name, with what went wrong or nothing. Nothing of the vault is sent."""
    for model in model_choice.named():
        yield model.name, _failure(model.answer, "Answer in JSON.", "Are you ready?", tasks.Greeting)
    if name := settings().models.embedding_model:
        embedder = ollama.Ollama(name)
        yield embedder.name, _failure(embedder.embed, ["Are you ready?"])


def _failure(call: Callable[..., object], *arguments: object) -> str:
    try:
        call(*arguments)
    except CvError as error:
        return str(error)
    return ""


def _refuse_key(model: str) -> None:
    if redact(model) != model or model.startswith(("sk-", "AIza", "AQ.")):
        raise UsageError("That looks like a key, not a model's name. Leave it out, and cv will ask for it.")
