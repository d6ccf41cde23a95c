"""Keep encrypted backups of every vault, in a folder or on an rclone remote.

Example:
  cv backup init /media/disk/cv-backup      # or an rclone remote: drive:cv-backup
  cv backup now
  cv backup restore --from /media/disk/cv-backup     # on a new machine
"""

from cv_cli import output
from cv_cli.parser import Arguments, Parser


def configure(parser: Parser) -> None:
    def action(name: str, summary: str, *, reads: bool = False, needs_key: bool = False) -> Parser:
        added = parser.add_action(name, _now if name == "now" else _other, summary, default=name == "list")
        if reads:
            added.add_argument("--from", dest="source", metavar="DEST", help="this destination, not the usual one")
        if needs_key:
            added.add_argument("--recovery-code", metavar="-", help="read the recovery code from standard input")
        added.add_json()
        return added

    add = action("init", "choose a destination, make its key and turn on the schedule", needs_key=True).add_argument
    add("source", metavar="DEST", help="a folder, or an rclone remote as NAME:PATH")
    add("--no-keyring", action="store_true", help="keep the key nowhere but in the recovery code")
    add("--yes", "-y", action="store_true", help="restore first from a destination in use; start anew on an empty one")

    action("now", "make a snapshot, if anything has changed")
    action("list", "list the snapshots", reads=True)
    action("verify", "decrypt and check every snapshot", reads=True, needs_key=True)

    add = action("restore", "merge a backup into this machine's vaults", reads=True, needs_key=True).add_argument
    add("--snapshot", metavar="ID", help="this snapshot, not each machine's newest")
    add("--project", metavar="NAME|PATH", help="only this project")
    add("--to", metavar="DIR", help="write to this empty folder, and leave the vaults alone")
    add("--yes", "-y", action="store_true", help="on a machine without backups, go on backing up there")

    add = action("prune", "drop this machine's snapshots that the retention rules do not keep").add_argument
    add("--forgotten", action="store_true", help="make a clean snapshot, and drop those from before `cv forget`")
    add("--drop", action="append", default=[], metavar="ID", help="also drop this snapshot")
    add("--dry-run", action="store_true", help="only say what would go")
    add("--yes", "-y", action="store_true", help="do not ask")

    add = action("retire", "take over a lost machine's data, and drop its snapshots", needs_key=True).add_argument
    add("machine", metavar="MACHINE", help="its name or id in `cv backup list`")
    add("--yes", "-y", action="store_true", help="do not ask")


def _other(args: Arguments) -> int:
    from cv_cli import backup_actions

    return backup_actions.run(args)


def _now(args: Arguments) -> None:
    """It runs every hour, so it is spared what the other actions import."""
    from service.operations.snapshots import back_up_now

    outcome = back_up_now()
    output.notices(outcome.notices)
    told = f"Nothing has changed since snapshot {outcome.snapshot}."
    if outcome.created:
        stored = "in full" if outcome.full else f"{outcome.changed:,} changed"
        files, size = output.count(outcome.files, "file"), output.size(outcome.bytes_written)
        told = f"Snapshot {outcome.snapshot} holds {files} ({stored}); {size} written and read back."
    output.result(outcome._asdict(), told, as_json=args.json)
