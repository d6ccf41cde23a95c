"""Giving a thread to the team, taking it back, and taking in what the team has given."""

import getpass
import os
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from service.operations import references
from service.operations.caller import Caller
from vault import files
from vault.brief import scope
from vault.errors import CvError, UsageError
from vault.events import SHARED, Session
from vault.index.filters import Filter
from vault.projects import checkout, registry
from vault.projects.checkout import Checkout
from vault.projects.registry import Project
from vault.sharing import branch, outgoing, pushed, received, share_file
from vault.sharing.branch import Branch
from vault.sharing.outgoing import Draft
from vault.sharing.received import Receipt
from vault.store import exclusions
from vault.threads.thread import Threads
from vault.wording import count

# One pull reads no more than this.
MOST_SHARES, MOST_BYTES = 1000, 200_000_000
HISTORY_KEEPS_IT = "Git's history keeps it, on the remote and in every clone. If it held a secret, change that secret."


class Shared(NamedTuple):
    id: str  # of the share, and of the thread's first session
    is_changed: bool  # false if the branch had just this already


class Pulled(NamedTuple):
    address: str
    receipts: list[Receipt]
    skipped: list[tuple[str, str]]  # each file's name, and why

    def summary(self) -> str:
        states = Counter(["your own" if each.state == "own" else each.state for each in self.receipts])
        states.update(["skipped"] * len(self.skipped))
        told = ", ".join(f"{number:,} {state}" for state, number in states.items())
        return f"Shares on {self.address}: {told}." if told else f"Nobody has shared a thread on {self.address}."


def share(caller: Caller, reference: str, *, file: str = "", edit: bool = False, afresh: bool = False) -> Shared | None:
    """Shows what would leave and asks, then pushes it or writes the `file`. Returns None if the user says no.

    `edit` opens the editor first. With `afresh`, lines that were struck from an earlier share are offered again.
    """
    caller.require_user("share a thread, or withdraw one")
    if file and os.path.exists(file) and not os.path.isfile(file):
        raise UsageError(f"{file} is not a plain file. Give -o a file's name.")
    if edit and not caller.can_ask:
        raise UsageError("--edit needs a terminal.")
    draft, own, project = _draft(caller, reference)
    earlier = _share_ids(own)
    remote = None if file else Branch(clone_of(caller, project))
    if remote:  # what would fail does so before the user has read it all
        remote.committer()
        remote.fetch()
    if not afresh:
        draft.strike_as_before(earlier)
        if remote:
            _strike_as_elsewhere(draft, remote, earlier)
        if draft.lines_struck:
            caller.tell(f"Left out, as last time: {count(draft.lines_struck, 'line')}. --afresh offers them again.")
    if not (content := _agreed(caller, draft, file, remote, edit=edit)):
        return None
    left = draft.share()
    id = left.session.id
    draft.remember()
    if not remote:
        files.write_atomically(file, content)
        return Shared(id, is_changed=True)
    is_changed = remote.push({id: content}, earlier, f"Share thread {id}")
    pushed.unnote(earlier)
    pushed.note(id, [remote.files()[id].blob, *(session.id for session in own), *(event.id for event in left.events)])
    return Shared(id, is_changed)


def withdraw(caller: Caller, reference: str) -> list[str]:
    """Takes the thread's share off the branch. Returns the ids of what went, or nothing if the user says no."""
    caller.require_user("share a thread, or withdraw one")
    try:
        with references.located(caller, reference, caller.near()) as (index, found):
            session = references.as_session(index, found)
            own = _own_sessions(Threads(index).of(session).sessions if session.kind != SHARED else [session])
        project, candidates = registry.project_of(session), _share_ids(own)
        remote = Branch(clone_of(caller, project))
        remote.fetch()
    except CvError:
        # A thread that was forgotten is in no vault, and is the likeliest to be withdrawn.
        candidates = [id for id in exclusions.forgotten_ids() if len(reference) > 3 and id.startswith(reference)]
        if not candidates:
            raise
        remote = Branch(checkout.find(caller.folder))
        remote.fetch()
    if not (shared := sorted(remote.files().keys() & candidates)):
        raise CvError(f"That thread is not on the branch {branch.NAME} of {remote.address}.")
    caller.tell(f"Teammates' vaults lose it at their next `cv share --pull`. {HISTORY_KEEPS_IT}")
    if not caller.confirm(f"Withdraw {', '.join(shared)} from {' and '.join(remote.destinations())}?"):
        return []
    remote.push({}, shared, f"Withdraw thread {', '.join(shared)}")
    pushed.unnote(shared)
    return shared


def pull(caller: Caller) -> Pulled:
    """Makes the vault's copies of the remote's shares match the branch. A damaged share keeps its earlier copy."""
    if caller.is_confined:
        raise CvError("Only the user can take in shared threads, with `cv share --pull`.")
    received.require_unpaused()
    remote = Branch(checkout.find(caller.folder))
    remote.fetch()
    listed, pulled, room = remote.files(), Pulled(remote.address, [], []), MOST_BYTES
    if len(listed) > MOST_SHARES:
        raise CvError(f"{branch.NAME} has more than {MOST_SHARES:,} shares, the limit. Have old ones withdrawn.")
    project = caller.project_to_write() if listed else None
    for id, file in sorted(listed.items(), key=lambda item: item[1].size):
        try:
            if file.size > share_file.LARGEST:
                raise CvError(share_file.TOO_LARGE)
            if (room := room - file.size) < 0:
                raise CvError(f"One pull reads {MOST_BYTES // 10**6} MB, and smaller shares have taken that.")
            if (arrived := share_file.parse(_decoded(remote.read(file)))).session.id != id:
                raise CvError("Its name is not its id, so it may be a copy of another share.")
            pulled.receipts.append(received.take(arrived, project, remote.address))
        except CvError as error:
            pulled.skipped.append((f"{id}.md", str(error)))
    present = set(map(received.local_id, listed))
    with caller.open_index(None) as index:
        known = index.sessions(Filter(sources=[SHARED]))
    for session in known:
        if session.kind == SHARED and session.url and session.url == remote.address and session.id not in present:
            received.drop(session)
            pulled.receipts.append(Receipt("withdrawn", session))
    return pulled


def _draft(caller: Caller, reference: str) -> tuple[Draft, list[Session], Project]:
    """Gives the thread as a share, the user's own sessions in it, and its project."""
    with references.located(caller, reference, caller.near()) as (index, found):
        session = references.as_session(index, found)
        if session.kind in references.NO_CONVERSATIONS:
            raise CvError(f"{reference} is no conversation, so it cannot be shared. `cv` lists the threads.")
        thread = Threads(index).of(session)
        own, project = _own_sessions(thread.sessions), registry.project_of(thread.latest)
        if len(own) < len(thread.sessions):
            caller.tell("The part of this thread that a teammate shared is theirs to share, and is left out.")
        chain, events = scope.lineage(index, project, thread.latest, None)
        author = (_place_of(caller, project) or checkout.find(caller.folder)).git("config", "user.name")
        title = thread.title if len(own) == len(thread.sessions) else own[0].title
        try:
            whole = outgoing.compose(index, _own_sessions(chain), events, title, author or _login())
        except CvError as error:
            raise CvError(f"That thread cannot be shared. {error}") from None
    return Draft(whole), own, project


def _share_ids(own: list[Session]) -> list[str]:
    """The thread may have been shared when another session was its first, even one that is forgotten now."""
    return [*(outgoing.id_of(session.id) for session in own), *pushed.holding(session.id for session in own)]


def _strike_as_elsewhere(draft: Draft, remote: Branch, share_ids: list[str]) -> None:
    """Only the branch tells what the user struck on another of their machines."""
    for id, file in remote.files().items():
        if id in share_ids and file.size <= share_file.LARGEST and not pushed.holding([file.blob]):
            with suppress(CvError):  # a damaged share tells nothing
                draft.strike_as_in(share_file.parse(_decoded(remote.read(file))), remote.changed_at(id))


def _own_sessions(sessions: list[Session]) -> list[Session]:
    if not (own := [session for session in sessions if session.kind != SHARED]):
        raise CvError(
            f"That thread is {sessions[0].shared_by or 'a teammate'}'s, and only they can share or withdraw it. "
            f"`cv forget {sessions[0].id}` removes your copy."
        )
    return own


def _place_of(caller: Caller, project: Project) -> Checkout | None:
    """Gives a clone of the thread's own project, wherever the caller stands."""
    places = map(checkout.find, filter(os.path.isdir, [caller.folder, *project.working_copies()]))
    return next((place for place in places if place.git_dir and project.owns(place)), None)


def clone_of(caller: Caller, project: Project) -> Checkout:
    if not (place := _place_of(caller, project)):
        raise CvError(f"{project.name} has no git repository on this machine. Write a file instead, with -o FILE.")
    return place


def _login() -> str:
    with suppress(KeyError, OSError):
        return getpass.getuser()
    return "A teammate"


def _agreed(caller: Caller, draft: Draft, file: str, remote: Branch | None, *, edit: bool) -> bytes | None:
    """Gives the very bytes that the user saw and agreed to."""
    while True:
        if edit:
            from service.system import editor

            draft.adopt(editor.edit_text(draft.text, "share.md"))
        left = draft.share()
        caller.show((content := share_file.render(left)).decode())
        types = Counter(event.type for event in left.events)
        sizes = {"message": types["user"] + types["agent"], "command": types["command"], "edit": types["edit"]}
        held = ", ".join(count(n, noun) for noun, n in (sizes | {"logged item": types[SHARED]}).items() if n)
        caller.tell(f"That is all that leaves: {held}. Secrets that cv recognises are masked, and others are not.")
        if remote:
            caller.tell(
                f"It goes to the branch {branch.NAME} of {' and '.join(remote.destinations())}, in a commit by "
                f"{remote.committer()}.\n  Anyone who can read that remote can read it, and git's history will keep it."
            )
        else:
            replacing = ", in the place of what is there" if os.path.exists(file) else ""
            caller.tell(f"It goes to {file}{replacing}. Anyone who gets that file can read it.")
        if caller.yes or not caller.can_ask:
            return content if caller.confirm("Share it?") else None
        answer = caller.ask("Share it? Type e to strike lines first. [y/N/e]").lower()
        if not (edit := answer in ("e", "edit")):
            return content if answer in ("y", "yes") else None


def _decoded(content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise CvError("It is not UTF-8 text. Ask its author to share it again.") from None
