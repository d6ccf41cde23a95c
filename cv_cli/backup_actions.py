"""The actions of `cv backup` other than `now`: their questions and what they print."""

import shlex
from collections.abc import Callable
from dataclasses import asdict

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from backup import archive, destination, first_setup, pruning, retirement, state, verification
from backup.archive import Archive
from backup.restore.restoration import Restored
from cv_cli import output
from cv_cli.caller import CommandCaller
from cv_cli.parser import Arguments
from service.operations import backups
from shellhooks import rc_files
from vault import ids, keyring_store, times
from vault.errors import CvError, UsageError


def run(args: Arguments) -> int:
    actions = {"init": init, "verify": verify, "restore": restore, "prune": prune, "retire": retire}
    try:
        return actions.get(args.action, list_snapshots)(args)
    except backups.NoKeyError as error:
        raise CvError(f"{error} Give the recovery code on standard input with `--recovery-code -`.") from None


def init(args: Arguments) -> int:
    place = destination.parse(args.source)
    if first_setup.is_set_up(place) and args.recovery_code is None:
        told = f"This machine already backs up to {place.address}. Its key stays as it is."
        output.result({"destination": place.address, "keyring": None, "recovery_code": None}, told, as_json=args.json)
        return 0
    caller, use_keyring = CommandCaller(yes=args.yes), not args.no_keyring
    on = backups.turn_on(caller, args.source, use_keyring=use_keyring, by_code=_by_code(args), progress=output.progress)
    if not on:
        return 1
    status = _print_restored(on.restored, "", output.notice if args.json else output.say) if on.restored else 0
    _print_initialised(on.done, as_json=args.json)
    return status


def _print_initialised(done: first_setup.Initialised, *, as_json: bool) -> None:
    from service.health.backup import schedule_advice

    if as_json:
        output.print_json(asdict(done))
    else:
        output.say(f"Backups go to {done.destination}.")
        if done.recovery_code:
            output.say("\nRecovery code:\n\n    ", output.styled(done.recovery_code, output.BOLD), "\n")
            output.say(first_setup.KEEP_THE_CODE)
    output.notice(first_setup.key_advice(done))
    output.notice(schedule_advice())


def list_snapshots(args: Arguments) -> int:
    with archive.opened(args.source) as found:
        listed = verification.listing(found)
    if args.json:
        output.print_json([asdict(snapshot) for snapshot in listed])
    elif listed:
        rows = [["ID", "TIME", "MACHINE", "SIZE", ""]]
        for snapshot in listed:
            machine = f"{snapshot.machine_name} (this one)" if snapshot.this_machine else snapshot.machine_name
            remark = "kept: may hold data that the next one lacks" if snapshot.last_copy else ""
            rows.append([snapshot.id, times.local(snapshot.time), machine, output.size(snapshot.bytes), remark])
        output.table(rows)
    else:
        output.notice("There is no snapshot yet. `cv backup now` makes one.")
    return _report(found.problems)


def verify(args: Arguments) -> int:
    with archive.opened(args.source) as found:
        verified = verification.verify(found, _key(found, args), output.progress)
    if args.json:
        output.print_json(asdict(verified))
    elif verified.problems:
        output.say(f"Damaged snapshots: {' '.join(verified.damaged) or 'none'}")
        output.say(f"Whole snapshots: {' '.join(verified.good) or 'none'}")
    else:
        output.say(f"{output.count(len(verified.good), 'snapshot')} in {output.count(verified.packs, 'pack')}: whole.")
    advice = (
        "`cv backup restore` recovers what is intact, `cv backup now` makes a whole snapshot again, "
        "and `cv backup prune --drop ID` removes a damaged one."
    )
    return _report(verified.problems and [*verified.problems, advice])


def restore(args: Arguments) -> int:
    with archive.opened(args.source) as found:
        key = _key(found, args)
        restored = backups.restore(
            found, key, snapshot=args.snapshot, project=args.project, to=args.to, progress=output.progress
        )
        status = _print_restored(restored, args.to or "", None if args.json else output.say)
        if not (args.to or state.target()):
            _offer_to_join(found, key, args)
    return status


def _offer_to_join(found: Archive, key: X25519PrivateKey, args: Arguments) -> None:
    """While the key is at hand, so that the recovery code is typed only once."""
    may_join = not args.json and (args.yes or output.can_ask())
    use_keyring = may_join and keyring_store.works()
    question = "Go on backing up there" + (", with the key in this machine's keyring?" if use_keyring else "?")
    if may_join and output.confirm(question, yes=args.yes, default=True):
        _print_initialised(first_setup.join(found, key, use_keyring=use_keyring), as_json=False)
    else:
        command = f"cv backup init {shlex.quote(found.place.address)}"
        output.notice(f"This machine makes no backups yet. `{command}` turns them on.")
    if not rc_files.marked():
        output.notice("Hotkeys, the service and following belong to each machine. `cv setup` installs them here.")


def _print_restored(restored: Restored, place: str, say: Callable[[str], None] | None) -> int:
    """With nothing to `say` it by, it prints JSON."""
    if say:
        for snapshot in restored.snapshots:
            machine = "this machine" if snapshot["machine"] == ids.machine_id() else snapshot["host"]
            say(f"Snapshot {snapshot['id']} of {machine}, {times.local(snapshot['time'])}")
        say(restored.summary(place))
    else:
        output.print_json(asdict(restored))
    output.notices(restored.notices)
    return _report(restored.problems)


def prune(args: Arguments) -> int:
    if (args.forgotten or args.drop) and not args.dry_run:
        state.required_target()
        what = "the snapshots from before the last `cv forget`" if args.forgotten else " ".join(args.drop)
        if not output.confirm(f"Drop {what} for good?", yes=args.yes):
            return 1
    pruned = pruning.prune(forgotten=args.forgotten, drop=args.drop, dry_run=args.dry_run)
    output.notices(pruned.notices)
    dropped = _in_words(pruned.dropped, pruned.bytes_freed)
    told = f"Would drop {dropped} and keep" if args.dry_run else f"Dropped {dropped} and kept"
    output.result(asdict(pruned), f"{told} {pruned.kept:,}.", as_json=args.json)
    return 0


def retire(args: Arguments) -> int:
    state.required_target()
    with archive.opened(None) as found:
        machine = retirement.other_machine(found, args.machine)
        key = _key(found, args)
        question = f"Merge what machine {machine} backed up into this one's vaults, then drop its snapshots for good?"
        if not output.confirm(question, yes=args.yes):
            return 1
        retired = retirement.retire(found, key, machine)
    output.notices(retired.notices)
    restored, dropped = output.count(retired.files_restored, "file"), _in_words(retired.dropped, retired.bytes_freed)
    output.result(asdict(retired), f"Restored {restored}, then dropped {dropped}.", as_json=args.json)
    return 0


def _in_words(snapshots: list[str], size: int) -> str:
    return f"{output.count(len(snapshots), 'snapshot')} ({output.size(size)})"


def _key(found: Archive, args: Arguments) -> X25519PrivateKey:
    return backups.key_of(CommandCaller(), found, by_code=_by_code(args))


def _by_code(args: Arguments) -> bool:
    if args.recovery_code not in (None, "-"):
        raise UsageError(
            "A recovery code on the command line shows in process lists and shell history. "
            "Give `--recovery-code -`, then type it or pipe it in."
        )
    return args.recovery_code is not None


def _report(problems: list[str]) -> int:
    output.notices(problems)
    return int(bool(problems))
