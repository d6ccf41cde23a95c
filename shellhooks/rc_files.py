"""The one line in each shell's start-up file, added and removed without touching any other byte."""

import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from shellhooks import loaders
from vault import files, paths, platform
from vault.errors import CvError

MARK = b" # contextvault"
BASH_LOGIN_FILES = (".bash_profile", ".bash_login", ".profile")


class RcFile(NamedTuple):
    shell: str
    path: Path

    def __str__(self) -> str:
        return str(self.path)

    def content(self) -> bytes:
        return self.path.read_bytes() if self.path.exists() else b""

    def line(self) -> bytes:
        """It names the home folder by $HOME, and does nothing without cv, so that dotfiles can be shared."""
        loader = Path(loaders.path(self.shell))
        if loader.is_relative_to(Path.home()):
            word = '"$HOME"/' + loaders.quote(self.shell, str(loader.relative_to(Path.home())))
        else:
            word = loaders.quote(self.shell, str(loader))
        if self.shell == "fish":
            return os.fsencode(f"if test -r {word}; source {word}; end") + MARK
        only_bash = '[ -n "${BASH_VERSION-}" ] && ' if self.path.name == ".profile" else ""
        return os.fsencode(f"if {only_bash}[ -r {word} ]; then . {word}; fi") + MARK

    def is_marked(self) -> bool:
        return any(map(_is_ours, self.content().split(b"\n")))

    def is_current(self) -> bool:
        return any(line.strip() == self.line() for line in self.content().split(b"\n"))


def found() -> list[RcFile]:
    """The start-up files of the login shell, and of other installed shells that the user has configured."""
    login_shell = os.path.basename(os.environ.get("SHELL", ""))
    installed = [shell for shell in loaders.SHELLS if shell == login_shell or shutil.which(shell)]
    candidates = {shell: _start_up_files(shell) for shell in installed}
    used = [shell for shell in installed if shell == login_shell or _is_configured(shell, candidates[shell])]
    chosen = [RcFile(shell, path) for shell in used or installed for path in candidates[shell]]
    return list({(rc.shell, rc.path.resolve()): rc for rc in reversed(chosen)}.values())[::-1]


def marked() -> list[RcFile]:
    """Wherever the line is, even if ZDOTDIR or the login shell has changed since it was added."""
    recorded = [RcFile(entry["shell"], Path(path)) for path, entry in files.read_json(paths.RC_FILES(), {}).items()]
    usual = [RcFile(shell, path) for shell in loaders.SHELLS for path in _start_up_files(shell)]
    return [rc for rc in dict.fromkeys([*recorded, *usual]) if rc.is_marked()]


def hooked_shells() -> list[str]:
    return list(dict.fromkeys(rc.shell for rc in marked() if rc.is_current()))


def problems() -> list[str]:
    missing = [f"{rc} does not load cv's hook." for rc in found() if not rc.is_current()]
    gone = [shell for shell in hooked_shells() if not os.path.exists(loaders.path(shell))]
    return missing + [f"The hook for {shell} is missing." for shell in gone]


def add(rc: RcFile) -> None:
    if rc.is_current():
        return
    content = rc.content()
    if rc.is_marked():
        _write(rc, b"\n".join(rc.line() if _is_ours(line) else line for line in content.split(b"\n")), "Add")
        return
    target = rc.path.resolve()
    created = [str(path) for path in (target, *target.parents) if not path.exists()]
    with files.editing_json(paths.RC_FILES(), {}) as record:
        record[str(rc.path)] = {"shell": rc.shell, "created": created}
    # A file that lacks a last line end still does afterwards, which is how removing the line knows.
    if not content or content.endswith(b"\n"):
        _write(rc, content + rc.line() + (b"\r\n" if content.endswith(b"\r\n") else b"\n"), "Add")
    else:
        _write(rc, content + b"\n" + rc.line(), "Add")


def remove(rc: RcFile) -> None:
    content = b"\n".join(line for line in rc.content().split(b"\n") if not _is_ours(line))
    _write(rc, content, "Remove")
    with files.editing_json(paths.RC_FILES(), {}) as record:
        created = record.pop(str(rc.path), {}).get("created", [])
        for path in map(Path, [] if content else created):
            if path.is_file():
                path.unlink()
            elif path.is_dir() and not any(path.iterdir()):
                path.rmdir()


def _is_ours(line: bytes) -> bool:
    return line.rstrip().endswith(MARK) and b"/shell/cv." in line


def _write(rc: RcFile, content: bytes, verb: str) -> None:
    """In place, which keeps links, owner, mode and attributes. Only what follows the first change is written."""
    old = rc.content()
    kept = len(os.path.commonprefix([old, content]))  # noqa: RUF071 (bytes, not paths)
    try:
        files.make_folder(str(rc.path.resolve().parent))
        with open(files.private(str(rc.path), os.O_WRONLY | os.O_CREAT), "wb") as file:
            file.seek(kept)
            file.write(content[kept:])
            file.truncate()
            platform.sync(file.fileno())
    except OSError as error:
        line = os.fsdecode(rc.line())
        raise CvError(f"{rc} cannot be changed ({error.strerror}). {verb} this line yourself: {line}") from None


def _start_up_files(shell: str) -> list[Path]:
    home = Path.home()
    if shell == "zsh":
        return [_zsh_folder() / ".zshrc"]
    if shell == "fish":
        return [Path(paths.user_config(), "fish", "config.fish")]
    # A login shell, as in macOS's Terminal, tmux and ssh, reads only the first of these that exists.
    login = next((home / name for name in BASH_LOGIN_FILES if (home / name).exists()), None)
    if login is None:
        return [home / ".bashrc", home / ".bash_profile"] if platform.MACOS else [home / ".bashrc"]
    code = [line for line in login.read_bytes().splitlines() if not line.lstrip().startswith(b"#")]
    return [home / ".bashrc"] if any(b"bashrc" in line for line in code) else [home / ".bashrc", login]


def _is_configured(shell: str, start_up_files: list[Path]) -> bool:
    if shell == "fish":
        return start_up_files[0].parent.is_dir()
    return any(path.exists() for path in start_up_files)


def _zsh_folder() -> Path:
    """`.zshenv` often sets ZDOTDIR without exporting it, so zsh is asked."""
    folder = os.environ.get("ZDOTDIR", "")
    if shutil.which("zsh"):
        with suppress(OSError, subprocess.TimeoutExpired):
            asked = ["zsh", "-c", r"printf '\0%s' $ZDOTDIR"]
            said = subprocess.run(asked, stdin=subprocess.DEVNULL, capture_output=True, timeout=10).stdout
            folder = os.fsdecode(said.partition(b"\0")[2]) or folder
    return Path(folder or Path.home()).absolute()
