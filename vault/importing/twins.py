"""Knowing a chat again where a site's export and its pages share no id."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache, cached_property

from vault import files, paths
from vault.errors import CvError
from vault.events import Event, Session
from vault.importing import moments
from vault.importing.alignment import message_key, overlap
from vault.importing.items import Conversation
from vault.projects.registry import PERSONAL_ID, all_projects, personal
from vault.store import chat_ids, folders, session_file

_SITES = ("copilot", "gemini", "perplexity")


class Twins:
    """Each other id that a chat is seen under is noted, and outlives it: so what was forgotten returns by no route."""

    def __init__(self, forgotten: set[str], placed_by_hand: Collection[str], *, dry_run: bool) -> None:
        self._forgotten = forgotten
        self._placed = placed_by_hand
        self._dry_run = dry_run
        self._keys_in = cache(_keys_in)

    def join(self, conversation: Conversation) -> None:
        """Give it the id under which it was stored or forgotten, if it was."""
        session = conversation.session
        if session.kind != "chat" or session.source not in _SITES:
            return
        names = filter(None, (session.id, chat_ids.id_at(session.url), conversation.alias))
        noted = {name: files.read_text(paths.vaults(PERSONAL_ID, chat_ids.ALIASES, name)).strip() for name in names}
        known = (id for id in (*noted, *noted.values()) if id and self._is_known(id))
        if stored := next(known, ""):
            session.id = stored
        else:
            said = set() if session.url else set(_said(session, conversation.events))
            session.id = self._timed_alike(session, said) or self._worded_alike(conversation) or session.id
            arriving = Session(session.id, session.source, title=session.title)
            for key in said:  # the same import may hold a second export
                self._by_moment.setdefault(key, []).append(arriving)
        for name in noted:
            if session.id not in (name, noted[name]) and not self._dry_run:
                files.write_atomically(personal().file(chat_ids.ALIASES, name), f"{session.id}\n")

    def was_forgotten(self, conversation: Conversation) -> bool:
        """Whether a chat that the vault lacks was forgotten under another id."""
        session, forgotten = conversation.session, self._forgotten
        if not forgotten or session.url or session.source not in _SITES or self._is_known(session.id):
            return False
        if moments.forgotten_among(session, conversation.events, forgotten, whole_chat=True):
            return True
        # An earlier release kept no moments, and stored the chats of one title as one.
        minute = session.started_at[: moments.TO_THE_MINUTE]
        seconds = range(60) if session.started_at.startswith(f"{minute}:00") else ()
        candidates = [conversation.namesake, *(chat_ids.chat_id(session.source, f"{minute}:{n:02}") for n in seconds)]
        return any(id in forgotten and moments.noted_id(id) not in forgotten for id in candidates)

    def _is_known(self, id: str) -> bool:
        return id in self._forgotten or id in self._placed or bool(session_file.locate(Session(id, "", kind="chat")))

    def _timed_alike(self, session: Session, said: set[int]) -> str:
        """The chat of an earlier export, whose start was another, that has the same words in the same minutes."""
        shared = Counter(other for key in said for other in self._by_moment.get(key, ()))
        # Two chats of one export may open alike in one minute, but a stored one may have had another title.
        alike = (other for other, n in shared.most_common() if other.title == session.title or (other.path and n > 1))
        return next((other.id for other in alike), "")

    @cached_property
    def _by_moment(self) -> dict[int, list[Session]]:
        found: dict[int, list[Session]] = {}
        for session in (session for session in self._stored if not session.url):
            with suppress(CvError, OSError):
                for key in set(_said(session, session_file.read(session.path)[1])):
                    found.setdefault(key, []).append(session)
        return found

    def _worded_alike(self, conversation: Conversation) -> str:
        session = conversation.session
        # Two chats with an address each, or two of one export, are known to differ.
        of_site = (each for each in self._stored if each.source == session.source)
        others = [each for each in of_site if bool(each.url) != bool(session.url)]
        keys = list(map(message_key, conversation.events)) if others else []
        return next((other.id for other in others if overlap(keys, self._keys_in(other.path))), "")

    @cached_property
    def _stored(self) -> list[Session]:
        found = []
        for project in all_projects():
            for path in folders.session_paths(project.path):
                if path.startswith(project.file(paths.CHATS)):
                    with suppress(CvError, OSError):  # a damaged one never stops the others
                        found.append(session_file.own_session(path))
        return [session for session in found if session.source in _SITES]


def _keys_in(path: str) -> list[str]:
    return [message_key(event) for event in sorted(session_file.read(path)[1], key=lambda event: event.time)]


def _said(session: Session, events: list[Event]) -> Iterator[int]:
    return (hash((session.source, event.time[: moments.TO_THE_MINUTE], message_key(event))) for event in events)
