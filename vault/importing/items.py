"""What a format finds in a file."""

from dataclasses import dataclass, field

from vault.events import Event, Session
from vault.importing.skip_rules import LeftOut
from vault.importing.source_files import Skipped
from vault.memory.entry import Entry as MemoryEntry
from vault.store.copies import SessionCopy
from vault.store.links import Link


@dataclass
class Conversation:
    """Events with an empty id are matched with an earlier copy's by their text, and get their ids from that."""

    session: Session
    events: list[Event]
    former_id: str = ""  # what the source's links call it
    alias: str = ""  # the id that another route gives the same chat
    namesake: str = ""  # the id of an earlier chat with its title, in a source that tells chats by title alone
    whole: bool = False  # the active branch from its start, with the site's own times: it can show an edit
    personal: bool = False  # it belongs to no project unless the user names one
    unknown: list[str] = field(default_factory=list)  # the kind of each record that was not understood


@dataclass
class Document:
    name: str
    unit: str  # what its parts are cited as: line, paragraph or page
    parts: list[str]

    @property
    def is_blank(self) -> bool:
        return not any(map(str.strip, self.parts))


@dataclass
class Links:
    links: list[Link]


@dataclass
class MemoryText:
    text: str


# A `SessionCopy` is a thread that a teammate has shared.
Item = Conversation | SessionCopy | Document | Links | MemoryText | MemoryEntry | Skipped | LeftOut
