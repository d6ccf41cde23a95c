"""What an edit or a shell command wrote, and to which files."""

import os
import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise

from vault.events import Event

_HEREDOC = re.compile(r"(?<!<)<<-?[ \t]*(['\"\\]?)(\w+)['\"]?([^\n]*)\n(.*?)^[ \t]*\2[ \t]*$", re.DOTALL | re.MULTILINE)
_PATCHED_FILE = re.compile(r"^(?:\+\+\+ (?:b/)?|\*\*\* (?:Add|Update) File: )([^\t\n]+).*$", re.MULTILINE)
_SUBSTITUTION = re.compile(r"s([/|#@,:])((?:\\.|(?!\1).)+)\1((?:\\.|(?!\1).)*)\1")
_SCRIPT_WRITES = re.compile(r"write_text|writeFile|\.write\(|File\.write")
_INTERPRETER = re.compile(r"python[\d.]*|node|ruby")
_MAY_WRITE = re.compile(r">|\b(?:tee|g?sed|perl|apply|patch|apply_patch|mv|cp)\b|[wW]rite")
_PLAIN_PATH = re.compile(r"(?!\.\./|\.git/|\d+$)[\w.@+\[(][\w.@+\[\]() /-]*(?<![./])")
_UNSUCCESSFUL = {"failed", "interrupted", "awaits"}
_OTHER_WORKTREE = re.compile(r".*worktrees/[^/]+/")
_BODY = "\ue000"  # stands for a here-document, before its number
_LAYOUT = str.maketrans({'"': "'", "\ufeff": None})
_LONGEST_COMMAND = 200_000  # shlex is slow on more


def plain(line: str) -> str:
    """Gives the line without what a formatter changes."""
    return "".join(line.split()).translate(_LAYOUT).rstrip(",;")


class Write:
    """One event's change to one file. Lines are `plain`."""

    def __init__(self, event: Event, path: str, diff: Iterable[str] = ()) -> None:
        self.event = event
        self.path = path
        self.moved_from = ""
        self.script = ""  # a program that names the file and writes something; only its text can tell what
        self.swaps: list[tuple[str, str]] = []  # parts of lines, as they were and became
        marked = [(line[:1], text) for line in diff if line[:1] in "+- " and (text := plain(line[1:]))]
        plus, minus = (Counter(text for mark, text in marked if mark == sign) for sign in "+-")
        self.added, self.removed = set(plus - minus), set(minus - plus)
        self.adjacent = set(pairwise(text for mark, text in marked if mark != "-"))
        if len(self.added) == len(self.removed) == 1:
            self.swaps.append((min(self.removed), min(self.added)))


def writes_of(event: Event, cwd: str, root: str) -> list[Write]:
    """Paths are relative to `root`, the top of the session's worktree."""
    if event.type == "edit":
        found = [Write(event, os.path.join(root, str(event.data.get("path"))), event.text.split("\n")[1:])]
    else:
        folder = os.path.join(cwd or root, str(event.data.get("cwd") or ""))
        found = list(_shell_writes(event, str(event.data.get("command", "")), folder))
    for write in found:
        write.path, write.moved_from = (_inside(root, path) for path in (write.path, write.moved_from))
    return found


def files_written(event: Event, cwd: str, root: str) -> list[str]:
    """The project's files that an edit or a shell command changed, relative to `root`. An edit may lie outside it.

    Unlike `writes_of`, it leaves out what only may be so: a failed command, and a name that may be no file's.
    """
    if event.type == "edit":
        return [str(event.data.get("path"))]
    if event.type != "command" or event.data.get("exit_code") or _UNSUCCESSFUL & event.data.keys():
        return []
    if not _MAY_WRITE.search(str(event.data.get("command", ""))):  # spares parsing most commands
        return []
    root = root or cwd
    found = (write for write in writes_of(event, cwd, root) if _PLAIN_PATH.fullmatch(write.path))
    certain = (write.path for write in found if not write.script or _is_opened_to_write(write))
    return list(dict.fromkeys(certain))


def _is_opened_to_write(write: Write) -> bool:
    """A script's strings are mostly not paths, and most of its paths it only reads."""
    script = str(write.event.data["command"])
    literal = rf"""['"](?:[\w./-]*/)?{re.escape(os.path.basename(write.path))}['"]"""
    name = "|".join([literal, *re.findall(rf"\b(\w++) *= *(?:[\w.]*Path\()?{literal}", script)])
    by_method = rf"(?<!\w)(?:{name})\)?\.write_(?:text|bytes)"
    by_function = rf"""open\((?:{name}), *(?:mode=)?['"][wa]|(?:writeFile\w*|File\.write)\((?:{name}),"""
    return bool(re.search(f"{by_method}|{by_function}", script))


def _inside(root: str, path: str) -> str:
    for spelling in (os.path.normpath, os.path.realpath) if path else ():
        if (normal := spelling(path)).startswith(root + os.sep) or not os.path.isabs(normal):
            return _OTHER_WORKTREE.sub("", normal.removeprefix(root + os.sep), count=1)
    return path


def _shell_writes(event: Event, command: str, folder: str) -> Iterator[Write]:
    bodies: list[str] = []

    def set_aside(heredoc: re.Match[str]) -> str:
        bodies.append(heredoc[4].removesuffix("\n"))
        return f" {_BODY}{len(bodies) - 1} {heredoc[3]}"

    piped: list[str] = []
    for words, ending in _steps(_HEREDOC.sub(set_aside, command[:_LONGEST_COMMAND].replace(_BODY, ""))):
        given = [bodies[int(word[1:])] for word in words if word.startswith(_BODY)]
        targets = [target for mark, target in pairwise(words) if mark in (">", ">>", ">|")]
        words = [word for word in words if not word.startswith(_BODY) and word not in (">", ">>", ">|", *targets)]
        program, *arguments = [word for word in words if word != "sudo"] or [""]
        program = os.path.basename(program)
        operands = [word for word in arguments if not word.startswith("-")]
        if program == "cd" and operands:
            folder = os.path.join(folder, operands[0])
        if program in ("echo", "printf"):
            given = [word.replace("\\n", "\n").replace("\\t", "\t") for word in operands]
        text = "\n".join(given or piped)
        passed_on = text if program in ("cat", "tee", "echo", "printf") else ""
        written = targets + operands if program == "tee" else targets
        writes = [Write(event, path, _as_added(passed_on)) for path in written]
        for write in (*writes, *_by_program(event, program, arguments, text)):
            write.path = os.path.join(folder, write.path)
            write.moved_from = write.moved_from and os.path.join(folder, write.moved_from)
            yield write
        piped = [passed_on] if ending == "|" else []


def _by_program(event: Event, program: str, arguments: list[str], given: str) -> Iterator[Write]:
    if program == "git" and arguments:
        program, *arguments = arguments
    operands = [word for word in arguments if word and not word.startswith("-")]
    if program in ("sed", "gsed", "perl") and any(re.match(r"-[a-zA-Z0]*i|--in-place", word) for word in arguments):
        swaps = [(_literal(old), _literal(new)) for word in operands for _, old, new in _SUBSTITUTION.findall(word)]
        inserted = [found[1] for word in operands if (found := re.match(r"(?:\d+|\$|/.*?/)\s*[aic]\\?\s*(.+)", word))]
        scripts = [script for option, script in pairwise(arguments) if re.fullmatch(r"-[a-zA-Z0]*e", option)]
        for path in [word for word in operands if word not in scripts] if scripts else operands[1:]:
            write = Write(event, path, _as_added("\n".join(inserted).replace("\\n", "\n")))
            write.swaps = swaps
            yield write
    elif program in ("apply", "patch", "apply_patch"):
        _, *parts = _PATCHED_FILE.split(given or "\n".join(operands))
        yield from (Write(event, path, diff.split("\n")) for path, diff in zip(parts[::2], parts[1::2], strict=True))
    elif program in ("mv", "cp") and len(operands) == 2:
        source, target = operands
        write = Write(event, target + os.path.basename(source) if target.endswith("/") else target)
        write.moved_from = source
        yield write
    elif _INTERPRETER.fullmatch(program) and _SCRIPT_WRITES.search(script := "\n".join([given, *operands])):
        for path in set(re.findall(r"""['"]([\w./-]+)['"]""", script)):
            write = Write(event, path)
            write.script = plain(script.replace("\\n", ""))
            yield write


def _steps(command: str) -> Iterator[tuple[list[str], str]]:
    """Gives each simple command's words, and the operator after it."""
    lexer = shlex.shlex(command.replace("\\\n", " "), posix=True, punctuation_chars=";&|()>\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    words: list[str] = []
    try:
        for word in lexer:
            if word and not word.strip(";&|()\n"):
                yield words, word
                words = []
            else:
                words.append(word)
    except ValueError:  # an open quote: what follows cannot be read
        return
    yield words, ""


def _as_added(text: str) -> list[str]:
    return [f"+{line}" for line in text.split("\n")]


def _literal(pattern: str) -> str:
    return plain(re.sub(r"\\b|\\(?=\W)", "", pattern.removeprefix("^").removesuffix("$")))
