"""What of a thread goes into a share: its conversation and the entries that bear on it, less what the user strikes.

Lines that were struck stay out when the thread is shared again.
"""

import os
import re
from contextlib import suppress
from difflib import SequenceMatcher

from vault import command_events, files, ids, paths, times
from vault.errors import CvError
from vault.events import ENTRY_TYPES, Event, Session
from vault.index.database import Index
from vault.index.filters import Filter
from vault.projects import registry
from vault.redaction import KnownSecrets
from vault.sharing import share_file
from vault.store.copies import SessionCopy
from vault.store.sanitizer import head_and_tail, mask_events

OUTPUT_LENGTH = 1000  # characters of what a command printed
TITLE, BRANCH = "title", "branch"
_GUIDE = """\
Delete whatever must not leave, then save and quit. The vault stays as it is, and you see the result before it goes.
Each line of ==== starts a part, and a part that you empty is left out. To call the share off, save an empty file.
"""


def id_of(session_id: str) -> str:
    """A share has the id of its thread's first session, so its author's cv knows it, even once that is forgotten."""
    return session_id if share_file.PLAIN_ID.fullmatch(session_id) else ids.stable_id(session_id)


def compose(index: Index, sessions: list[Session], events: list[Event], title: str, author: str) -> SessionCopy:
    """`sessions` are the user's own in the thread, oldest first, and `events` are the thread's conversation."""
    helpers = [child for session in sessions for child in index.children(session) if child.kind == "subagent"]
    by_id = {session.id: session for session in [*sessions, *helpers]}
    said = [event for event in events if event.session in by_id and event.type not in ENTRY_TYPES]
    edits = [each for helper in helpers for each in index.each_event(helper) if each.type == "edit" and not each.state]
    for edit in edits:
        said.insert(next((at for at, event in enumerate(said) if event.time > edit.time), len(said)), edit)
    chosen = list({event.id: event for event in [*_entries(index, sessions[0], set(by_id)), *said]}.values())
    mask_events(chosen, KnownSecrets())  # before anything is shortened
    for event in said:
        _make_portable(event, by_id[event.session])
    _mend_times(chosen)
    described = Session("", "", title=title, shared_by=author, git_commit=sessions[-1].git_commit)
    described.git_branch = sessions[-1].git_branch
    return share_file.assemble(id_of(sessions[0].id), described, chosen)


def _entries(index: Index, first: Session, thread: set[str]) -> list[Event]:
    """Gives all rules, the decisions that are not another thread's, and whatever else was logged in this one.

    A rule that ended after the thread began is among them, as the conversation may still speak of it.
    """
    logged = index.events(Filter([registry.project_of(first)], types=[*ENTRY_TYPES, "done"]))[::-1]
    ended_since = {target for event in logged if event.time >= first.started_at for target in event.ends}
    bearing: dict[str, Event] = {}
    for entry in (event for event in logged if event.type != "done"):
        is_general = entry.type == "rule" or (entry.type == "decision" and not entry.data.get("during"))
        is_of_thread = entry.session in thread or str(entry.data.get("during")) in thread
        if is_general or is_of_thread or any(target in bearing for target in entry.ends):
            bearing[entry.id] = entry
    return [each for each in bearing.values() if not each.state or (each.type == "rule" and each.id in ended_since)]


def _mend_times(events: list[Event]) -> None:
    """Every reader would refuse a time from a clock that was far out, so such an event takes its neighbour's."""
    last = next((event.time for event in events if share_file.is_credible(event.time)), times.now())
    for event in events:
        last = event.time = event.time if share_file.is_credible(event.time) else last


def _make_portable(event: Event, session: Session) -> None:
    """The share names no session and no worktree, so the event itself says what it took from those."""
    if event.type == "agent":
        event.data["agent"] = session.source
    elif event.type == "command":
        printed = head_and_tail(command_events.output_of(event).removeprefix("\n"), OUTPUT_LENGTH)
        event.text = f"$ {command_events.command_of(event)}\n{printed}".rstrip()
        folder = os.path.normpath(os.path.join(session.cwd, str(event.data.pop("cwd", None) or "")))
        if folder != session.root and (inside := folder.removeprefix(session.root + os.sep)) != ".":
            event.data["cwd"] = inside if session.root else ""


class Draft:
    """A share, and what the user has left of it."""

    def __init__(self, whole: SessionCopy) -> None:
        self._whole = whole
        self._key = ids.random_id()  # so that no captured line can pass for the start of a part
        self._original = {TITLE: whole.session.title, BRANCH: whole.session.git_branch}
        self._original |= {event.id: event.text for event in whole.events}
        self._parts = dict(self._original)

    def strike_as_before(self, share_ids: list[str]) -> None:
        """Strikes the lines that were struck or changed in the shares that have these ids."""
        for id in share_ids:
            record = files.read_json(paths.STRUCK_LINES(f"{id}.json"), {})
            for name, text in self._original.items():
                match record.get(ids.citation(name)):  # which `cv forget --text` leaves as it is
                    case {"of": int(count), "struck": list(struck)} if count == len(lines := text.split("\n")):
                        self._parts[name] = "\n".join(line for at, line in enumerate(lines) if at not in struck)
                    case None:
                        pass
                    case _:  # its lines have moved, so any of them may be the one
                        self._parts[name] = ""

    def strike_as_in(self, shared: SessionCopy, time: str) -> None:
        """Strikes what a share that was made elsewhere at that time lacks. None of its text is taken."""
        left = {TITLE: shared.session.title, BRANCH: shared.session.git_branch}
        left |= {event.id: "" for event in self._whole.events if event.time <= time}
        left |= {event.id: event.text for event in shared.events}
        for name in left.keys() & self._parts:
            kept = set(_lines(left[name]))
            self._parts[name] = "\n".join(line for line in self._parts[name].split("\n") if line.strip() in kept)

    def remember(self) -> None:
        """Only the numbers of the lines are kept."""
        record = {
            ids.citation(name): {"of": self._original[name].count("\n") + 1, "struck": struck}
            for name, struck in self._struck().items()
        }
        path = paths.STRUCK_LINES(f"{self._whole.session.id}.json")
        if record:
            files.write_json(path, record)
        else:
            files.remove(path)

    @property
    def lines_struck(self) -> int:
        return sum(map(len, self._struck().values()))

    @property
    def text(self) -> str:
        """Gives what is left, for an editor."""
        types = {event.id: event.type for event in self._whole.events}
        return _GUIDE + "".join(
            f"\n==== {types.get(name, name)} {number} {self._key} ====\n{text}\n"
            for number, (name, text) in enumerate(self._parts.items())
            if text.strip()
        )

    def adopt(self, edited: str) -> None:
        pattern = rf"(?m)^[ \t]*=+ *\w+ (\d{{1,6}}) {self._key} *=+[ \t]*$"
        _, *pieces = re.split(pattern, edited.replace("\r\n", "\n"))
        left = {int(number): text.strip("\n") for number, text in zip(pieces[::2], pieces[1::2], strict=True)}
        for number, (name, text) in enumerate(list(self._parts.items())):
            if left.get(number) != text.replace("\r\n", "\n").strip("\n"):
                self._parts[name] = left.get(number, "")

    def share(self) -> SessionCopy:
        """Gives what is left, masked again."""
        whole, parts = self._whole, self._parts
        events = [Event(each.id, each.type, each.time, parts[each.id], each.data) for each in whole.events]
        described = Session("", "", title=parts[TITLE], git_branch=parts[BRANCH], shared_by=whole.session.shared_by)
        described.git_commit = whole.session.git_commit
        # A title is mostly the words of a request, and must not keep what was struck there.
        quoted = " ".join(parts[TITLE].rstrip("…").split())
        changed = (name for name in self._struck() if name != TITLE)
        if any(quoted in _flat(self._original[name]) and quoted not in _flat(parts[name]) for name in changed):
            described.title = ""
        with suppress(CvError):
            return share_file.assemble(whole.session.id, described, events)
        raise CvError("No message is left, so nothing is shared.")

    def _struck(self) -> dict[str, list[int]]:
        """Gives the numbers of the lines that are gone or changed, by part."""
        struck = {}
        for name, text in self._original.items():
            if self._parts[name] != text:
                lines = _lines(text)
                blocks = SequenceMatcher(None, lines, _lines(self._parts[name]), autojunk=False).get_matching_blocks()
                kept = {at for start, _, size in blocks for at in range(start, start + size)}
                struck[name] = [at for at, line in enumerate(lines) if line and at not in kept]
        return struck


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n")]


def _flat(text: str) -> str:
    return " ".join(text.split())
