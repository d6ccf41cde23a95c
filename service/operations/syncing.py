"""`cv sync`: which machines this one syncs with, what each may have, and the order of an exchange."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from backup import state
from backup.sync import peers
from backup.sync.peers import Limit, Peer, digest_of
from backup.sync.wire import BadStreamError, ClosedError, Wire
from service.operations.caller import USER, Caller
from service.operations.catchup import catch_up
from vault import ids, machines, times
from vault.errors import CvError, UsageError, describe, explain
from vault.projects import registry
from vault.wording import count

# What one end needs loads while ssh logs in, and the far end loads nothing that only the near one needs.
if TYPE_CHECKING:
    from backup.sync.exchange import End, Receipt

MOST_ROUNDS = 8
_HELLO = {"machine": str, "name": str, "names": {str: str}}
_GIVE, _TAKE, _DONE = "give", "take", "done"


class Choice(NamedTuple):
    """What the user asks to change for a host. None leaves it as it is."""

    projects: list[str] | None = None  # names or paths
    every_project: bool = False
    personal: bool | None = None
    program: str | None = None


UNCHANGED = Choice()


class Synced(NamedTuple):
    source: str  # the host, or `backup`
    machine: str = ""  # its name
    taken: int = 0  # files that were added or changed here
    given: int = 0
    erased_here: int = 0
    erased_there: int = 0
    bytes: int = 0
    notices: tuple[str, ...] = ()
    error: str = ""

    def summary(self) -> str:
        source = self.source if self.machine in ("", self.source) else f"{self.source} ({self.machine})"
        counts = (
            ("took {}", self.taken),
            ("gave {}", self.given),
            ("erased what was forgotten from {} here", self.erased_here),
            ("erased what was forgotten from {} there", self.erased_there),
        )
        done = [text.format(count(number, "file")) for text, number in counts if number]
        return f"{source}: {', '.join(done) or 'nothing new'}."


def with_host(caller: Caller, host: str, choice: Choice = UNCHANGED) -> Synced:
    """A new host is remembered once its cv has answered."""
    from backup.sync import ssh

    ssh.check(host, choice.program or "")
    known = peers.all_peers().get(host)
    peer = _changed(caller, known or Peer(host), choice, is_new=not known)
    try:
        with ssh.connected(host, peer.program, can_ask=caller.can_ask) as wire:
            return _exchange(wire, peer, inherits=not known and choice.projects is None and not choice.every_project)
    except (CvError, OSError) as error:
        with suppress(CvError, OSError):
            peers.note(host, create=False, error=explain(error))
        raise CvError(f"{host}: {explain(error)}") from None


def with_all(caller: Caller, choice: Choice = UNCHANGED, *, back_up: bool = True) -> list[Synced]:
    """With the backup, for which `choice` holds, and every remembered host. One that fails stops no other."""
    hosts = [peer.key for peer in peers.all_peers().values() if peer.is_host]
    if not state.target() and (not hosts or choice != UNCHANGED):
        raise UsageError(
            "Name a host, as in `cv sync box`. Machines that are never on together sync through a backup that they "
            "share: see `cv backup init`."
        )
    results = []
    if state.target():
        peer = _changed(caller, peers.all_peers().get(peers.BACKUP) or Peer(peers.BACKUP), choice, is_new=False)
        results += _from_backup(caller, peer)
    for host in hosts:
        try:
            results.append(with_host(caller, host))
        except CvError as error:
            results.append(Synced(host, error=str(error)))
    if state.target() and back_up:
        results.append(_to_backup())
    return results


def remove(caller: Caller, name: str) -> None:
    """Stops syncing with a host, or stops listing a machine that syncs from its end. What it has stays there."""
    _require_user(caller)
    known = peers.all_peers().values()
    named = [peer for peer in known if name == (peer.key if peer.is_host else machines.name_of(peer.machine))]
    if not named:
        raise CvError(f"No host is remembered as '{name}'. `cv status` lists them.")
    for peer in named:
        peers.remove(peer.key)


def serve() -> int:
    """Answers a `cv sync` on standard input and output, and returns the exit status."""
    wire = Wire(0, os.dup(1))
    os.dup2(2, 1)  # whatever else prints must not get into the stream
    try:
        wire.greet()
        end = _prepared(wire, Limit(None, personal=True))
        wire.await_greeting()
        _meet(wire, end)
        end.limit = peers.limit_for(end.machine, end.limit)
        _introduce(wire, end)
        while (step := wire.receive({"step": str})["step"]) != _DONE:
            _round(end, gives=step == _GIVE)
        peers.note(peers.visitor(end.machine), machine=end.machine, synced=times.now(), told=end.told, limit=end.limit)
        wire.send({})
    except ClosedError:  # the near end finds that out for itself
        return 1
    except Exception as error:
        with suppress(ClosedError, OSError):
            os.write(2, f"{describe(error)}\n".encode(errors="replace"))  # for an end that is still writing
            wire.send({"error": describe(error)})
        return 1
    return 0


def _changed(caller: Caller, peer: Peer, choice: Choice, *, is_new: bool) -> Peer:
    """A narrower limit is saved before anything else can fail."""
    if caller.is_confined or is_new or choice != UNCHANGED:
        _require_user(caller)
    projects, personal = None if choice.every_project else peer.limit.projects, peer.limit.personal
    if choice.projects is not None:
        projects = list(dict.fromkeys(registry.named_or_registered(name).id for name in choice.projects))
        if registry.PERSONAL_ID in projects:
            projects.remove(registry.PERSONAL_ID)
            personal = True
    limit = Limit(projects, personal if choice.personal is None else choice.personal)
    changed = peer._replace(limit=limit, program=peer.program if choice.program is None else choice.program)
    if changed != peer and not is_new:
        peers.note(peer.key, limit=limit, program=changed.program)
    return changed


def _require_user(caller: Caller) -> None:
    if caller.is_confined or caller.by != USER:
        raise CvError("Only the user can choose what goes to another machine. They must run this outside an agent.")


def _exchange(wire: Wire, peer: Peer, *, inherits: bool) -> Synced:
    """With `inherits`, a second name for a known machine gets the projects that the first has."""
    from backup.sync.exchange import forgets_for

    notices: list[str] = []
    end = _prepared(wire, peer.limit)
    wire.await_greeting()
    wire.greet()
    _introduce(wire, end)
    name = _meet(wire, end)
    if inherits:
        end.limit = Limit(peers.limit_for(end.machine, end.limit).projects, end.limit.personal)
    if not peer.machine:
        notices.append(
            f"{peer.key} is remembered, for {end.limit.in_words()}. `cv sync --help` tells how to change that."
        )
    if (end.machine, end.limit) != (peer.machine, peer.limit):
        peers.note(peer.key, limit=end.limit, program=peer.program, machine=end.machine)
    # Whoever has forgotten something goes first, so that it is erased there before it could be sent back.
    gives = digest_of(forgets_for(end.limit)) != peer.told
    given: list[Receipt] = []
    taken: list[Receipt] = []
    for number in range(MOST_ROUNDS):
        wire.send({"step": _TAKE if gives else _GIVE})
        (given if gives else taken).append(receipt := _round(end, gives=gives))
        notices += [f"On {name}: {text}" if gives else text for text in receipt.notices]
        if number and not receipt.again:
            break
        gives = not gives
    wire.send({"step": _DONE})
    peers.note(peer.key, synced=times.now(), told=end.told, error="")
    wire.receive({})
    took, gave = sum(each.files for each in taken), sum(each.files for each in given)
    here, there = sum(each.erased for each in taken), sum(each.erased for each in given)
    return Synced(peer.key, name, took, gave, here, there, wire.bytes_moved, tuple(dict.fromkeys(notices)))


def _prepared(wire: Wire, limit: Limit) -> End:
    from backup.sync.exchange import End

    end = End(wire, limit)
    end.notices = catch_up()
    end.survey()
    return end


def _introduce(wire: Wire, end: End) -> None:
    others = machines.names() if end.limit.projects is None else {}
    wire.send({"machine": ids.machine_id(), "name": machines.own_name(), "names": others})


def _meet(wire: Wire, end: End) -> str:
    """Returns the other machine's name."""
    hello = wire.receive(_HELLO)
    if not machines.is_id(hello["machine"]):
        raise BadStreamError("its machine has no proper id")
    if hello["machine"] == ids.machine_id():
        raise CvError("That is this very machine and data folder. Name another.")
    end.machine = hello["machine"]
    machines.learn(end.machine, hello["name"], hello["names"])
    return machines.name_of(end.machine)


def _round(end: End, *, gives: bool) -> Receipt:
    from service.operations import arrivals

    return end.give() if gives else end.take(arrivals.merge)


def _from_backup(caller: Caller, peer: Peer) -> list[Synced]:
    """The key is fetched only if a snapshot waits, so a locked keyring matters only then."""
    from backup import archive, layout
    from backup.sync import snapshots
    from service.operations import arrivals, backups

    results: list[Synced] = []
    for notice in catch_up():
        caller.tell(notice)
    try:
        with archive.opened(None) as found:
            found.require_backup()
            waiting = snapshots.waiting(found, peer.limit)
            key = None
            for snapshot in waiting:
                key = key or backups.key_of(caller, found, by_code=False)
                try:
                    got = snapshots.take(found, snapshot, key, peer.limit, arrivals.merge)
                    name = machines.name_of(layout.machine_of(snapshot))
                    results.append(Synced("backup", name, got.files, erased_here=got.erased, notices=got.notices))
                except (CvError, OSError) as error:
                    results.append(Synced("backup", error=f"The backup: {explain(error)}"))
    except backups.NoKeyError as error:
        mend = "In a terminal, `cv sync` asks for the recovery code instead."
        results.append(Synced("backup", error=f"Another machine's snapshot waits in the backup. {error} {mend}"))
    except (CvError, OSError) as error:
        results.append(Synced("backup", error=f"The backup: {explain(error)}"))
    if failure := next((result.error for result in results if result.error), ""):
        peers.note(peer.key, error=failure)
    else:
        peers.note(peer.key, synced=times.now(), error="")
    return results


def _to_backup() -> Synced:
    """The other machines can take only what this one has backed up."""
    from service.operations.snapshots import back_up_now

    try:
        outcome = back_up_now()
    except (CvError, OSError) as error:
        return Synced("backup", error=f"No snapshot was made: {explain(error)}")
    given = outcome.changed if outcome.created else 0
    return Synced("backup", given=given, bytes=outcome.bytes_written, notices=tuple(outcome.notices))
