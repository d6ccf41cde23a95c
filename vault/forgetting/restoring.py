"""Keeping what was forgotten out of files that come back from a backup."""

from vault import ids, times
from vault.errors import CvError
from vault.forgetting import erasing, rewriting
from vault.memory import memory_file
from vault.model import Session
from vault.store import exclusions, markdown, session_file


class Screen:
    """For the files of one snapshot. `forgotten` has the lines of every forgotten list that is known."""

    def __init__(self, taken_at: str, forgotten: set[str]) -> None:
        self._taken_at = taken_at
        self._forgotten = forgotten
        self._stamped = {name for name, time in exclusions.stamps(self._forgotten) if taken_at <= time}

    def passed(self, path: str, content: bytes) -> bytes | None:
        """The content to restore, if any. `path` is relative to the vaults folder."""
        project, _, name = path.partition("/")
        if not self._forgotten or name in erasing.LISTS:
            return content
        if {f"project:{project}", f"file:{ids.stable_id(path)}"} & self._stamped:
            return None
        if name == memory_file.MEMORY_FILE:
            users = "".join(memory_file.around_block(content.decode(errors="surrogateescape")))
            return users.encode(errors="surrogateescape")
        return self._session(path, content) if erasing.is_session_file(name) else content

    def _session(self, path: str, content: bytes) -> bytes | None:
        id = markdown.split_front_matter(content[:8192].decode(errors="replace"))[0].get("id", "")
        known = session_file.event_ids_in(content)
        if known and self._forgotten.isdisjoint(known | {id}) and f"header:{id}" not in self._stamped:
            return content
        try:
            session, events = session_file.parse(session_file.committed(content), path, times.seconds(self._taken_at))
        except CvError:
            return content
        kept = [event for event in events if event.id not in self._forgotten]
        if session.id in self._forgotten or (events and not kept):
            return None
        if f"header:{session.id}" in self._stamped and kept:
            bare = Session(session.id, session.source, title=rewriting.title_from(kept), kind=session.kind)
            bare.started_at, bare.parent, bare.native_id = session.started_at, session.parent, session.native_id
            return rewriting.render(bare, kept)
        return content if len(kept) == len(events) else rewriting.render(session, kept, *rewriting.additions(content))
