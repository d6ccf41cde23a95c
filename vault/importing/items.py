"""What a format finds in a file."""

from dataclasses import dataclass, field

from vault.importing.walking import Skipped
from vault.model import Event, Session
from vault.store.links import Link


@dataclass
class Conversation:
    """Events with an empty id are matched with an earlier copy's by their text, and get their ids from that."""

    session: Session
    events: list[Event]
    former_id: str = ""  # what the source's links call it


@dataclass
class Links:
    links: list[Link] = field(default_factory=list)


@dataclass
class MemoryText:
    text: str


Item = Conversation | Links | MemoryText | Skipped
