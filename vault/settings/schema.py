"""Every setting, with its default and its limits."""

from pydantic import BaseModel, ConfigDict, Field
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Capture(Section):
    output_characters: int = Field(
        default=16_000, ge=200, description="Longer tool output keeps this much of its head and tail."
    )


class Brief(Section):
    budget: int = Field(default=2000, ge=200, description="Tokens in a brief, at four bytes each.")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(extra="forbid")

    capture: Capture = Capture()
    brief: Brief = Brief()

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
