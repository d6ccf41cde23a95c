"""Scheduled syncs, when each machine was last synced with, and what waits."""

from collections.abc import Iterator

from backup.sync import inventory, peers
from backup.sync.peers import Peer, digest_of
from service.health import Check, Job, Line
from service.system import notifications
from vault import machines, times
from vault.errors import CvError
from vault.settings import settings
from vault.store import exclusions
from vault.wording import count


def jobs() -> Iterator[Job]:
    minutes = settings().sync.every_minutes
    if minutes and peers.has_partners():
        yield Job("sync", minutes * 60, _sync)


def status() -> Iterator[Line]:
    known = list(peers.all_peers().values())
    for peer in known:
        # A machine that is a host may also sync from its end, and the later of the two counts.
        same = [other for other in known if other.machine == peer.machine] if peer.machine else [peer]
        if peer.is_host or not any(other.is_host for other in same):
            yield from _lines(peer, max(same, key=lambda other: other.synced))
    if any(peer.is_host or peer.key == peers.BACKUP for peer in known):
        minutes = settings().sync.every_minutes
        schedule = f"The service syncs every {count(minutes, 'minute')}."
        by_hand = "`cv config set sync.every_minutes 15` has the service sync."
        name = machines.own_name()
        yield Line("Sync", f"This machine is {name}. {schedule if minutes else by_hand}", {"name": name})


def checks() -> Iterator[Check]:
    for peer in peers.all_peers().values():
        if peer.error:
            yield Check("Sync", f"The last sync with {_title(peer)} failed.", peer.error, optional=True)


def _lines(peer: Peer, latest: Peer) -> Iterator[Line]:
    is_backup = peer.key == peers.BACKUP  # what waits for it is the next snapshot's to tell
    changed = _changed_files(peer.limit, latest.synced) if peer.is_host else 0
    forgets = not is_backup and digest_of(latest.limit.told_of(exclusions.forgotten_ids())) != latest.told
    text = f"{_title(peer)}: {f'last at {times.local(latest.synced)}' if latest.synced else 'not yet'}"
    text += f", {peer.limit.in_words()}." if peer.is_host or is_backup else "."
    text += f" {count(changed, 'changed file')} to send." if changed else ""
    data = {
        "host": peer.key if peer.is_host else None,
        "machine": machines.name_of(peer.machine) or None,
        "last_sync": latest.synced or None,
        "waiting": changed,
        "forget_waits": forgets,
        "error": peer.error or None,
    }
    yield Line("Sync", text, data)
    if forgets:
        mend = f"`cv sync {peer.key}`" if peer.is_host else "`cv sync` there"
        yield Line("Sync", f"{_title(peer)} may still hold what was forgotten here. {mend} erases it.", problem=True)
    if peer.error:
        yield Line("Sync", f"The last sync with {_title(peer)} failed. {peer.error}", problem=True)


def _changed_files(limit: peers.Limit, synced: str) -> int:
    since = times.seconds(synced) if synced else 0
    statuses = (each for project in limit.inside() for each in inventory.statuses(project))
    return sum(found.st_ctime > since and inventory.travels(name) for name, found in statuses)


def _title(peer: Peer) -> str:
    name = machines.name_of(peer.machine)
    if peer.is_host:
        return peer.key if name in ("", peer.key) else f"{peer.key} ({name})"
    return "the backup" if peer.key == peers.BACKUP else f"{name} (from its end)"


def _sync() -> None:
    """A host that is off is nothing to disturb the user with, but only they can open the keyring."""
    from service.operations import syncing
    from service.operations.caller import Caller

    before = peers.all_peers().get(peers.BACKUP, Peer("")).error
    failures = [result.error for result in syncing.with_all(Caller(), back_up=False) if result.error]
    if (now := peers.all_peers().get(peers.BACKUP, Peer("")).error) and now != before:
        notifications.notify("ContextVault cannot sync", now)
    if failures:
        raise CvError(" ".join(failures))
