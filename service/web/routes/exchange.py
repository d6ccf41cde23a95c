"""Shares and sync. What touches a remote is a job."""

from hashlib import sha256

from backup.sync import peers
from service.health import sync
from service.operations import sharing, syncing
from service.operations.caller import Caller
from service.web.calls import Call, endpoint
from vault.events import SHARED
from vault.index.filters import Filter
from vault.projects import registry
from vault.sharing import pushed


class _Reviewer(Caller):
    """The user, over two calls. The first gives back what they must read, with its digest.

    The second agrees by bringing that digest. If anything has changed meanwhile, they are asked again.
    """

    def __init__(self, call: Call) -> None:
        self.folder, self.patience, self._agreed = call.user.folder, call.user.patience, call.text("agreed")
        self._text = self._question = ""
        self._notices: list[str] = []

    def show(self, text: str) -> None:
        self._text = text

    def tell(self, notice: str) -> None:
        self._notices.append(notice)

    def confirm(self, question: str, *, default: bool = False) -> bool:
        self._question = question
        return self._agreed == self._digest()

    def review(self) -> object:
        return {"text": self._text, "notices": self._notices, "question": self._question, "digest": self._digest()}

    def _digest(self) -> str:
        return sha256("\0".join([self._text, *self._notices, self._question]).encode()).hexdigest()


@endpoint("POST", "/app/share", "job")
def share(call: Call) -> object:
    shared = sharing.share(user := _Reviewer(call), call.required("id"))
    if not shared:
        return user.review()
    return {"done": f"Shared as {shared.id}.md." if shared.is_changed else "The branch has just this already."}


@endpoint("POST", "/app/share/withdraw", "job")
def withdraw(call: Call) -> object:
    user = _Reviewer(call)
    user.folder = sharing.clone_of(user, call.project).root
    gone = sharing.withdraw(user, call.required("id"))
    return {"done": f"Withdrew {', '.join(gone)}. Git's history still has it."} if gone else user.review()


@endpoint("POST", "/app/share/pull", "job")
def pull(call: Call) -> object:
    user = call.user
    user.folder = sharing.clone_of(user, call.project).root
    pulled = sharing.pull(user)
    return {"summary": pulled.summary(), "skipped": pulled.skipped}


@endpoint("GET", "/app/shares")
def shares(call: Call) -> object:
    """A share whose thread was forgotten has no title and no known project, and can still be withdrawn."""
    known = {session.id: session for session in call.index.sessions_called(pushed.share_ids())}
    given = [
        {"id": id, "title": known[id].title if id in known else None}
        for id in pushed.share_ids()
        if id not in known or registry.project_of(known[id]).id == call.project.id
    ]
    return {"given": given, "received": call.index.sessions(Filter([call.project], sources=[SHARED]))}


@endpoint("GET", "/app/sync")
def sync_status(_: Call) -> object:
    return {"lines": list(sync.status()), "possible": peers.has_partners()}


@endpoint("POST", "/app/sync", "job")
def sync_now(call: Call) -> object:
    return [
        {"summary": "" if each.error else each.summary(), "problems": list(filter(None, [*each.notices, each.error]))}
        for each in syncing.with_all(call.user)
    ]
