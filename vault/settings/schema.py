"""Every setting, with its default and its limits."""

import re
from itertools import pairwise
from typing import Annotated, Any, Literal, Self, TypedDict, get_args, get_origin
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict


def _matching(pattern: str, advice: str) -> AfterValidator:
    """Refuses in words, where pydantic would quote the pattern."""

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(advice)
        return text

    return AfterValidator(check)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid")


class CaptureSection(Section):
    output_characters: int = Field(
        default=16_000, ge=200, description="Longer tool output keeps this much of its head and tail."
    )


class BriefSection(Section):
    budget: int = Field(default=8000, ge=200, description="Tokens in a brief, at four bytes each.")
    switch_budget: int = Field(default=20_000, ge=200, description="Tokens that `cv switch` hands to an agent.")


AgentName = Annotated[str, _matching(r"[A-Za-z][A-Za-z0-9_-]*", "give plain names of agents, such as codex")]


class FailoverSection(Section):
    then: list[AgentName] = Field(
        default=[], description="Agents that carry on, unasked and in this order, when one meets its usage limit."
    )


_PRESS = re.compile(r"(?:(?P<ctrl>(?:ctrl|control|c)[-+]|\^)|(?P<alt>(?:alt|option|meta|m)[-+]))?(?P<key>[a-z0-9])")
# The terminal keeps these for itself, or sends them for Enter, Tab and Backspace.
_TAKEN_PRESSES = {f"ctrl-{key}" for key in "cdhijmqsz0123456789"}


def normalise_hotkey(spelling: str) -> str:
    """Raises ValueError for what not every shell can bind. Nothing, or `none`, means no key."""
    words = spelling.lower().replace(",", " ").split()
    if words in ([], ["none"]):
        return ""
    found = [match for word in words if (match := _PRESS.fullmatch(word))]
    presses = [("ctrl-" if match["ctrl"] else "alt-" if match["alt"] else "") + match["key"] for match in found]
    if len(found) != len(words) or len(found) > 2 or "-" not in presses[0]:
        raise ValueError("give a letter with ctrl or alt, and at most one more key, such as 'ctrl-x y' or 'alt-j'")
    if taken := _TAKEN_PRESSES.intersection(presses):
        raise ValueError(f"the terminal does not pass {min(taken)} on, so choose another key")
    return " ".join(presses)


Hotkey = Annotated[str, AfterValidator(normalise_hotkey)]


class ShellSection(Section):
    decision_key: Hotkey = Field(default="ctrl-x y", description="Logs a decision. `none` binds no key.")
    problem_key: Hotkey = Field(default="ctrl-x p", description="Logs a problem, with the last command.")
    task_key: Hotkey = Field(default="ctrl-x k", description="Logs a task.")
    note_key: Hotkey = Field(default="ctrl-x o", description="Logs a note.")
    log_commands: list[str] = Field(default=[], description="Projects whose shell commands are logged.")
    aliases: list[AgentName] = Field(default=[], description="Agents that start through `cv run` when typed plainly.")

    @model_validator(mode="after")
    def _keys_differ(self) -> Self:
        bound = sorted(filter(None, [self.decision_key, self.problem_key, self.task_key, self.note_key]))
        for key, following in pairwise(bound):
            if f"{following} ".startswith(f"{key} "):
                raise ValueError(f"'{key}' and '{following}' clash, so choose another key for one")
        return self


class ServiceSection(Section):
    notify: bool = Field(default=True, description="At a usage limit, alerts the desktop, tmux and the terminal.")
    index_check_hours: int = Field(default=24, ge=1, description="Hours between checks of the index.")
    index_rebuild_days: int = Field(default=30, ge=1, description="Days between rebuilds of an undamaged index.")


class BackupSection(Section):
    every_minutes: int = Field(default=60, ge=0, description="Minutes between scheduled backups. 0 turns them off.")
    keep_last: int = Field(default=24, ge=1, description="The newest snapshots that pruning keeps.")
    keep_daily: int = Field(default=7, ge=0, description="Days whose last snapshot is kept.")
    keep_weekly: int = Field(default=4, ge=0, description="Weeks whose last snapshot is kept.")
    keep_monthly: int = Field(default=12, ge=0, description="Months whose last snapshot is kept.")


class SyncSection(Section):
    every_minutes: int = Field(default=0, ge=0, description="Minutes between scheduled syncs. 0 turns them off.")


def _address(url: str) -> str:
    parts = urlsplit(url)
    if url and (parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or "@" in parts.netloc):
        raise ValueError("give an address such as http://127.0.0.1:11434, with no password in it")
    return url.rstrip("/")


Address = Annotated[str, _matching(r"[!-~]*", "give an address in ASCII, with no spaces"), AfterValidator(_address)]
ModelName = Annotated[str, _matching(r"[A-Za-z0-9_.:/@+~-]{0,200}", "give a model's name, with no spaces")]


class ModelsSection(Section):
    ollama_model: ModelName = Field(default="", description="The on-device model. Empty means none.")
    embedding_model: ModelName = Field(default="", description="The Ollama model that finds memory by meaning.")
    ollama_url: Address = Field(default="http://127.0.0.1:11434", min_length=1, description="Where Ollama listens.")
    ollama_context: int = Field(default=8192, ge=2048, description="Tokens of context asked of Ollama.")
    provider: Literal["", "openai", "anthropic", "gemini", "openrouter"] = Field(
        default="", description="The hosted API that your key is for. Empty means none."
    )
    hosted_model: ModelName = Field(default="", description="The provider's model. Empty means cv's default for it.")
    hosted_url: Address = Field(default="", description="A gateway to use in place of the provider's address.")
    hosted_context: int = Field(default=64_000, ge=2048, description="Tokens in one call to the hosted model.")
    prefer_key: bool = Field(default=False, description="Tries the hosted model before the on-device one.")
    timeout_seconds: float = Field(default=300.0, gt=0, le=86_400, description="How long to wait for a model's reply.")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(extra="forbid")

    capture: CaptureSection = CaptureSection()
    brief: BriefSection = BriefSection()
    failover: FailoverSection = FailoverSection()
    shell: ShellSection = ShellSection()
    service: ServiceSection = ServiceSection()
    backup: BackupSection = BackupSection()
    sync: SyncSection = SyncSection()
    models: ModelsSection = ModelsSection()

    @classmethod
    def settings_customise_sources(cls, *_: Any, **sources: Any) -> tuple[PydanticBaseSettingsSource, ...]:
        # The service does not see a shell's environment, so the file is the only source.
        return (sources["init_settings"],)


class Description(TypedDict):
    default: Any
    text: str
    choices: list[str]  # empty unless the setting takes only a few values


def describe() -> dict[str, Description]:
    return {
        f"{section}.{name}": Description(
            default=field.default,
            text=field.description or "",
            choices=list(get_args(field.annotation)) if get_origin(field.annotation) is Literal else [],
        )
        for section, fields in Settings()
        for name, field in type(fields).model_fields.items()
    }
