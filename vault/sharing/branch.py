"""The branch of a project's remote that holds shares, one file each.

Only git's plumbing is used, so the working tree, the index and the user's branches stay as they are.
"""

import random
import re
import time
from collections.abc import Collection
from typing import NamedTuple

from vault import times
from vault.errors import CvError
from vault.projects.checkout import Checkout, normalise_remote
from vault.store.sanitizer import clean_text
from vault.text.lines import clip

NAME = "contextvault/shared"
PATIENCE_SECONDS = 300
MOST_PUSHES = 8
_REF = f"refs/heads/{NAME}"


class File(NamedTuple):
    blob: str
    size: int


class Branch:
    """It is that of `origin`, or else of the first remote. `address` is the form that every clone shares."""

    def __init__(self, place: Checkout) -> None:
        self._place = place
        if not (remotes := place.git("remote").split()):
            raise CvError(
                f"{place.root} has no git remote to share through. Go to a clone that has one, "
                "or pass a file: `cv share ID -o FILE` writes it, and `cv import FILE` reads it."
            )
        self._remote = "origin" if "origin" in remotes else remotes[0]
        self._tracking = f"refs/remotes/{self._remote}/{NAME}"
        self.address = clean_text(place.remote())
        if not self.address:  # a share with none would count as a file, which never updates what was pulled
            raise CvError(f"Git did not tell the address of {self._remote}. Check `git remote -v`, then try again.")
        self.tip = ""  # the commit that was last fetched; empty while there is no such branch

    def destinations(self) -> list[str]:
        """Gives every address that a push goes to, without credentials."""
        urls = self._place.git("remote", "get-url", "--push", "--all", "--", self._remote).splitlines()
        return [clean_text(normalise_remote(url)) for url in urls]

    def committer(self) -> str:
        """Gives the name and address that a commit will bear."""
        if not (known := self._place.git("var", "GIT_AUTHOR_IDENT")):
            raise CvError("Git does not know who you are. Set user.name and user.email with `git config`.")
        return known.rsplit(" ", 2)[0]

    def fetch(self) -> None:
        listed = self._git("ls-remote", "--", self._remote, _REF).decode(errors="replace")
        if _REF not in listed.split():
            self.tip = ""
            return
        quietly = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc")
        self._git("fetch", *quietly, "--refmap=", "--", self._remote, f"+{_REF}:{self._tracking}")
        self.tip = self._git("rev-parse", "--verify", f"{self._tracking}^{{commit}}").decode().strip()

    def files(self) -> dict[str, File]:
        """Gives its plain Markdown files, by their names without the ending. No name is ever used as a path."""
        rows = (re.fullmatch(rb"(?s)100\d+ blob (\w+) +(\d+)\t(.+)\.md", row) for row in self._rows("--long"))
        return {row[3].decode(errors="replace"): File(row[1].decode(), int(row[2])) for row in rows if row}

    def read(self, file: File) -> bytes:
        return self._git("cat-file", "blob", file.blob)

    def changed_at(self, id: str) -> str:
        """Gives the end of the second in which that share was last committed."""
        printed = self._git("rev-list", "--timestamp", "--max-count=1", self.tip, "--", f"{id}.md")
        return times.iso(int(printed.split()[0]) + 1)

    def push(self, written: dict[str, bytes], removed: Collection[str], message: str) -> bool:
        """Commits on top of the fetched tip, and again if a teammate pushed meanwhile. False if nothing differs."""
        blobs = {id: self._git("hash-object", "-w", "--stdin", given=text).strip() for id, text in written.items()}
        added = [b"100644 blob %s\t%s.md" % (blob, id.encode()) for id, blob in blobs.items()]
        replaced = {f"{id}.md".encode() for id in (*written, *removed)}
        for attempt in range(MOST_PUSHES):
            before = self._rows()
            after = [row for row in before if row.partition(b"\t")[2] not in replaced] + added
            if set(after) == set(before):
                return attempt > 0  # a push that seemed to fail has arrived
            tree = self._git("mktree", "-z", "--missing", given=b"".join(row + b"\0" for row in after)).decode().strip()
            parent = ("-p", self.tip) if self.tip else ()
            commit = self._git("commit-tree", *parent, "-m", message, tree).decode().strip()
            try:
                alone = ("--quiet", "--no-follow-tags", "--recurse-submodules=no")
                self._git("push", *alone, "--", self._remote, f"{commit}:{_REF}")
            except CvError:
                refused_on = self.tip
                time.sleep(random.uniform(0, 0.1 * attempt))  # so that rivals fall out of step
                self.fetch()
                if self.tip == refused_on:
                    raise
            else:
                self.tip = commit
                return True
        raise CvError(f"Others kept pushing to {NAME}, so nothing was changed. Try again.")

    def _rows(self, *options: str) -> list[bytes]:
        return self._git("ls-tree", "-z", "--full-tree", *options, self.tip).split(b"\0")[:-1] if self.tip else []

    def _git(self, *arguments: str, given: bytes = b"") -> bytes:
        """Git asks for a password on the terminal itself."""
        failed = f"`git {arguments[0]}`"
        try:
            status, printed, complaints = self._place.run_git(arguments, given, patience=PATIENCE_SECONDS)
        except TimeoutError:
            raise CvError(f"{failed} did not finish. Check that you can reach {self.address}.") from None
        if status:
            said = clip(clean_text(complaints.decode(errors="replace")), 400)
            raise CvError(f"{failed} failed for {self.address}. Mend what git reports, then try again.\n  {said}")
        return printed
