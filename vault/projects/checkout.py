"""Facts about a folder and its git repository, read from files where starting git would be too slow."""

import os
import re
from collections.abc import Sequence
from functools import cached_property

from vault import files, platform

ID_FILE = "contextvault-project"
LINK_NAME = ".contextvault"
REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE")


class Checkout:
    """`root` is the top of the worktree, or the folder itself. The git folders are empty outside a repository."""

    def __init__(self, root: str, git_dir: str = "", common_dir: str = "") -> None:
        self.root = root
        self.git_dir = git_dir
        self.common_dir = common_dir

    def stored_project_id(self) -> str:
        return files.read_text(os.path.join(self.common_dir, ID_FILE)).strip() if self.common_dir else ""

    def branch(self) -> str:
        head = files.read_text(os.path.join(self.git_dir, "HEAD")).strip() if self.git_dir else ""
        name = head.removeprefix("ref: refs/heads/") if head.startswith("ref: refs/heads/") else ""
        return self.git("branch", "--show-current") if name == ".invalid" else name  # reftable keeps a stub HEAD

    def remote(self) -> str:
        """The address of `origin`, else of the first remote, in a form that every clone shares."""
        lines = self.git("config", "--get-regexp", r"^remote\..*\.url$").splitlines()
        urls = dict(line.partition(" ")[::2] for line in lines)
        return normalise_remote(urls.get("remote.origin.url") or next(iter(urls.values()), ""))

    def likely_remote(self) -> str:
        """As `remote`, without starting git. It misses what the repository's settings include from elsewhere."""
        settings = files.read_text(os.path.join(self.common_dir, "config"))
        urls = dict(re.findall(r'\[remote "([^"\n]*)"\][^[]*?\burl *= *(\S+)', settings))
        return normalise_remote(urls.get("origin") or next(iter(urls.values()), ""))

    @cached_property
    def root_commit(self) -> str:
        return self.git("rev-list", "--max-parents=0", "--first-parent", "HEAD")

    def uncommitted(self) -> list[str] | None:
        """The changed and new files, or None outside a repository."""
        status = self.git("status", "--porcelain", "--branch", "--no-ahead-behind")
        return [row[3:] for row in status.split("\n")[1:]] if status else None

    def git(self, *arguments: str) -> str:
        """What git prints, or nothing if it fails or is missing."""
        if not self.git_dir:
            return ""
        try:
            status, printed, _ = self.run_git(arguments, patience=30)
        except OSError:
            return ""
        return printed.decode(errors="replace").rstrip("\n") if status == 0 else ""

    def run_git(self, arguments: Sequence[str], given: bytes = b"", *, patience: int) -> tuple[int, bytes, bytes]:
        """Its exit status, output and complaints. After `patience` seconds, it raises TimeoutError."""
        import subprocess

        # A repository's own settings could make a read-only command run a program or rewrite the index.
        command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "core.quotepath=false", *arguments]
        env = {name: value for name, value in os.environ.items() if name not in REPOSITORY_VARIABLES}
        try:
            ran = subprocess.run(command, cwd=self.root, env=env, input=given, capture_output=True, timeout=patience)
        except subprocess.TimeoutExpired:
            raise TimeoutError from None
        return ran.returncode, ran.stdout, ran.stderr


def find(folder: str) -> Checkout:
    """The folder need not exist any more."""
    if not folder.isprintable():  # a damaged transcript can name what no file system could hold
        folder = re.sub("[\0\ud800-\udc7f\udd00-\udfff]", "\ufffd", folder)
    folder = top = platform.true_path(folder)
    while not is_shared_folder(top):  # a dotfiles repository in the home folder does not own all below it
        git_dir = os.path.join(top, ".git")
        if os.path.isfile(git_dir):
            git_dir = os.path.join(top, files.read_text(git_dir).removeprefix("gitdir:").strip())
        if os.path.isfile(os.path.join(git_dir, "HEAD")):
            common_dir = os.path.join(git_dir, files.read_text(os.path.join(git_dir, "commondir")).strip())
            return Checkout(top, os.path.normpath(git_dir), os.path.normpath(common_dir))
        top = os.path.dirname(top)
    return Checkout(folder)


def lies_in(path: str, folder: str) -> bool:
    """Whether the path is that folder or below it, however either is spelt."""
    return os.path.join(platform.true_path(path), "").startswith(os.path.join(platform.true_path(folder), ""))


def is_shared_folder(folder: str) -> bool:
    """Whether it is the home, a temporary or the root folder, which are no project."""
    shared = (os.path.expanduser("~"), os.environ.get("TMPDIR") or "/tmp", "/tmp", "/var/tmp", "/")
    name = os.path.basename(folder)
    return any(folder == platform.true_path(path) for path in shared if os.path.islink(path) or name in path)


def normalise_remote(url: str) -> str:
    """`host/owner/name`, without the scheme, credentials, port or `.git`."""
    remote = re.fullmatch(r"\w[\w+.-]*://(?:[^/]*@)?([^/:]*)(?::\d*)?/(.*)|(?:[^/]*@)?([^/:]+):/?(.*)", url.strip())
    address = f"{(remote[1] or remote[3] or '').lower()}/{remote[2] or remote[4]}" if remote else url.strip()
    return address.partition("?")[0].rstrip("/").removesuffix(".git")
