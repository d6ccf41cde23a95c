"""What every model offers, and how a call can fail."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from vault.errors import CvError

if TYPE_CHECKING:
    from pydantic import BaseModel

Reply = TypeVar("Reply", bound="BaseModel")
Schema = dict[str, Any]
Progress = Callable[[str], None] | None

BYTES_PER_TOKEN = 3  # fewer than most text takes, so that a part is seldom refused
INSTRUCTION_TOKENS = 500


class ModelError(CvError):
    """The model gave no usable answer."""


class TooMuchError(ModelError):
    """The input did not fit, or the answer was cut off. Half the input may do."""


class Model(ABC):
    """`name` is how output calls it."""

    def __init__(self, name: str, context_tokens: int, reply_tokens: int) -> None:
        self.name = name
        self.reply_tokens = reply_tokens
        self.part_bytes = (context_tokens - reply_tokens - INSTRUCTION_TOKENS) * BYTES_PER_TOKEN

    def answer(self, instructions: str, text: str, shape: type[Reply]) -> Reply:
        schema = shape.model_json_schema()
        content = self.complete(instructions, text, _portable(schema, schema.get("$defs", {})))
        try:
            return shape.model_validate_json(content)
        except ValueError:
            raise ModelError("Its answer was not the JSON that was asked for. Try another model.") from None

    @abstractmethod
    def complete(self, instructions: str, text: str, schema: Schema) -> str:
        """The whole answer, as JSON text."""


def cut_off() -> TooMuchError:
    return TooMuchError("Its answer was cut off. Try another model, or a larger context in `cv config`.")


def _portable(node: Schema, definitions: Schema) -> Schema:
    """What every API accepts: no references or bounds, every property required and no others allowed."""
    node = definitions[node["$ref"].rpartition("/")[2]] if "$ref" in node else node
    kept = {key: node[key] for key in ("type", "enum") if key in node}
    if "items" in node:
        kept["items"] = _portable(node["items"], definitions)
    if "properties" in node:
        properties = {name: _portable(value, definitions) for name, value in node["properties"].items()}
        kept |= {"properties": properties, "required": list(properties), "additionalProperties": False}
    return kept
