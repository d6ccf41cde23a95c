"""The order of trying: the on-device model, then the user's key, then no model at all."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from vault.errors import CvError
from vault.llm.model import Model
from vault.settings import settings

if TYPE_CHECKING:
    from vault.llm.hosted import Hosted

Result = TypeVar("Result")
NO_MODEL = "no model"  # what wrote a result that is made of quotes


class Attributed:
    """A result that says which model wrote it, and why those before it did not."""

    def __init__(self) -> None:
        self.written_by = NO_MODEL
        self.notices: list[str] = []

    def as_json(self) -> dict[str, Any]:
        return vars(self)

    def by_first_able(self, job: Callable[[Model], Result], *, hosted: bool = True) -> Result | None:
        """The job as the first model that can do it does it. None if none can. Without `hosted`, no key is used."""
        for model in (models := named(hosted=hosted)):
            try:
                result = job(model)
            except CvError as error:
                self.notices.append(f"{model.name} was passed over. {error}")
            else:
                self.written_by = model.name
                return result
        if hosted and not models:
            self.notices.append("No model is named. `cv models --help` shows how to name one.")
        return None


def named(*, hosted: bool = True) -> list[Model]:
    """Those that the user named, in the order they are tried. Making them calls nothing."""
    models: list[Model] = []
    if name := settings().models.ollama_model:
        from vault.llm.ollama import Ollama

        models.append(Ollama(name))
    if hosted and (with_key := named_hosted()):
        models.insert(0 if settings().models.prefer_key else 1, with_key)
    return models


def named_hosted() -> Hosted | None:
    if not (chosen := settings().models).provider:
        return None
    from vault.llm.hosted import PROVIDERS

    return PROVIDERS[chosen.provider](chosen.hosted_model, chosen.hosted_url)


def described() -> list[str]:
    return [model.name for model in named()]
