"""Every setting, with its default and its limits."""

from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from vault.settings import hotkeys


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Capture(Section):
    output_characters: int = Field(
        default=16_000, ge=200, description="Longer tool output keeps this much of its head and tail."
    )


class Brief(Section):
    budget: int = Field(default=2000, ge=200, description="Tokens in a brief, at four bytes each.")


Hotkey = Annotated[str, AfterValidator(hotkeys.normalise)]


class Shell(Section):
    decision_key: Hotkey = Field(default="ctrl-x y", description="Logs a decision. `none` binds no key.")
    problem_key: Hotkey = Field(default="ctrl-x p", description="Logs a problem, with the last command.")
    task_key: Hotkey = Field(default="ctrl-x k", description="Logs a task.")
    note_key: Hotkey = Field(default="ctrl-x o", description="Logs a note.")
    log_commands: list[str] = Field(default=[], description="Projects whose shell commands are logged.")
    aliases: list[Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$")]] = Field(
        default=[], description="Agents that start through `cv run` when typed plainly."
    )

    @model_validator(mode="after")
    def _keys_differ(self) -> Self:
        hotkeys.check_distinct([self.decision_key, self.problem_key, self.task_key, self.note_key])
        return self


class Service(Section):
    notify: bool = Field(default=True, description="Shows a desktop notification when an agent runs out of usage.")
    index_check_hours: int = Field(default=24, ge=1, description="Hours between checks of the index.")
    index_rebuild_days: int = Field(default=30, ge=1, description="Days between rebuilds of an undamaged index.")


class Backup(Section):
    every_minutes: int = Field(default=60, ge=0, description="Minutes between scheduled backups. 0 turns them off.")
    keep_last: int = Field(default=24, ge=1, description="The newest snapshots that pruning keeps.")
    keep_daily: int = Field(default=7, ge=0, description="Days whose last snapshot is kept.")
    keep_weekly: int = Field(default=4, ge=0, description="Weeks whose last snapshot is kept.")
    keep_monthly: int = Field(default=12, ge=0, description="Months whose last snapshot is kept.")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(extra="forbid")

    capture: Capture = Capture()
    brief: Brief = Brief()
    shell: Shell = Shell()
    service: Service = Service()
    backup: Backup = Backup()

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        # The service does not see a shell's environment, so the file is the only source.
        return (init_settings,)
