"""Cutting a message into passages, and telling its prose from code and from what was pasted."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from vault.text.lines import size_of

PROSE, ITEM, HEADING, ROW, CODE, PASTED, FENCE = "prose", "item", "heading", "row", "code", "pasted", "fence"
LONGEST = 400  # bytes; a longer sentence is cut into parts that follow each other
LONGEST_TYPED_CODE = 1200  # characters; a person's longer block is a paste, which may be shortened
_WRAPPED_LINE = range(56, 201)  # bytes

# These patterns are compiled when they are first used, as many look-ups import this module and use none.
_ITEM = r"(?:[-*+•]\s+)?(?:\*\*)?\(?(?:\d{1,2}|[A-Fa-f](?=\))|[A-F](?=\.))[.)](?:\*\*)?\s|[-*+•]\s"
_BOUNDARY = r"`[^`]*`|\b(?:e\.g|i\.e|vs|etc|cf|approx)\.|((?<![.\s])[.!?।؟]+[\"'”)*_]*\s+|[。！？]+\s*)"
_MACHINE_LINE = (
    r"[$%>+{}<|│⎿]|@@|//|--|===|\W?\d{1,4}[/:-]\d\d[/:-]\d\d|\S+:\d+[:)]|[\w.-]+ ?:?= ?\S|\S+@\S+[:$ ].*[$%#] "
    r'|"\w+": |Traceback|File "|at \S+ ?\(|[\w.]*(?:Error|Exception)\b:|(?:error|fatal|panic|warning)(?:\[\w+\])?:'
    r"|\[[^]]{1,40}\][ :]|npm (?:ERR|WARN)|\[?(?:ERROR|WARN|WARNING|INFO|DEBUG|FAIL|FAILED|PASS)\b"
)
_ERROR = r"(?i)error|fail|fatal|panic|exception|denied|rejected|invalid|not found|cannot|no such|undefined|expected|^E "
_NO_FAULT = r"(?:[✓✔]|\(pass\)|--- PASS).*|^.* (?:PASSED|\.\.\. ok$)|\b0 (?:fail|error)"


class Passage(NamedTuple):
    """`text` is the message's own, from `start` to `end`."""

    kind: str
    start: int
    end: int
    text: str

    @property
    def is_spoken(self) -> bool:
        return self.kind in (PROSE, ITEM)

    @property
    def asks(self) -> bool:
        return self.is_spoken and self.text.rstrip("*_) ").endswith(("?", "？", "؟"))

    @property
    def introduces(self) -> bool:
        return self.kind == HEADING or self.text.rstrip("*_ ").endswith((":", "："))


def passages(text: str, *, typed: bool = False, whole_below: int = 0) -> list[Passage]:
    """Gives each sentence, code block and pasted line, in order.

    `typed` text is a person's, who pastes logs without fences. A paragraph of under `whole_below` bytes stays whole.
    """
    found = []
    for kind, start, end in _blocks(text, typed):
        if kind in (CODE, FENCE) or size_of(text[start:end]) < whole_below:
            spans = [(start, end)]
        else:
            sentences = _sentences(text, start, end) if kind in (PROSE, ITEM) else [(start, end)]
            spans = [part for sentence in sentences for part in _parts(text, *sentence)]
        found += [Passage(kind, first, last, text[first:last]) for first, last in spans]
    return found


def reports_a_fault(line: str) -> bool:
    """Tells whether a line of a program's output looks like an error, and not like a test that passed."""
    return bool(re.search(_ERROR, line[:400]) and re.search(_ERROR, re.sub(_NO_FAULT, "", line[:400])))


def _blocks(text: str, typed: bool) -> list[tuple[str, int, int]]:
    """Gives the kind, start and end of each paragraph, list item, code block and pasted line."""
    blocks: list[tuple[str, int, int]] = []
    fence, opened, previous, start = "", 0, "", 0
    for raw in text.split("\n"):
        line, end = raw.strip(), start + len(raw.rstrip())
        if fence and line.startswith(fence) and not line.strip(fence[0]):
            blocks.append((FENCE, start, end))
            if not typed or end - blocks[opened][1] <= LONGEST_TYPED_CODE:
                blocks[opened:] = [(CODE, blocks[opened][1], end)]
            fence = line = ""
        elif not fence and line.startswith(("```", "~~~")) and "```" not in line.lstrip("`"):
            fence, opened = line[: len(line) - len(line.lstrip(line[0]))], len(blocks)
            blocks.append((FENCE, start, end))
        elif fence and line:
            blocks.append((PASTED, start, end))
        elif any(map(str.isalnum, line)):
            kind = _kind(raw, line, typed, in_log=bool(previous) and blocks[-1][0] == PASTED)
            if kind == PROSE and previous and blocks[-1][0] in (PROSE, ITEM) and _wraps(previous, line):
                blocks[-1] = (*blocks[-1][:2], end)
            else:
                blocks.append((kind, start, end))
        else:
            line = ""
        previous, start = line, start + len(raw) + 1
    return blocks


def _kind(raw: str, line: str, typed: bool, *, in_log: bool) -> str:
    if line[0] == "#" and line.lstrip("#").startswith(" ") and not in_log:
        return HEADING
    if line[0] == "|" == line[-1]:
        return ROW
    if re.match(_ITEM, line) and not (in_log and raw[0].isspace()):
        return ITEM
    if line.startswith("**") and line.rstrip(":").endswith("**") and line.count("**") == 2 and line[-3] not in ".!?":
        return HEADING
    if not typed:
        return PROSE
    if raw.startswith(("    ", "\t")) or _looks_pasted(line):
        return PASTED
    # Words typed straight under a log read as a sentence.
    return PASTED if in_log and line.isascii() and (":" in line or len(line.split()) < 4) else PROSE


def _looks_pasted(line: str) -> bool:
    if re.match(_MACHINE_LINE, line[:120]):
        return True
    tokens = line.split()
    plain = sum(token.strip(".,:;!?()'\"*").replace("'", "").isalpha() or not token.isascii() for token in tokens)
    return line[-1] in "{};" or (plain < 3 and plain * 2 < len(tokens) and "`" not in line and len(line) > 24)


def _wraps(previous: str, line: str) -> bool:
    """Tells whether a line goes on with a sentence that was broken to fit a screen."""
    return size_of(previous) in _WRAPPED_LINE and previous[-1] not in ".!?:。？！：" and not line[0].isupper()


def _sentences(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    item = re.compile(_ITEM).match(text, end - len(text[start:end].lstrip()))
    for boundary in re.compile(_BOUNDARY).finditer(text, item.end() if item else start, end):
        if boundary[1] and not boundary[1].startswith("..") and boundary.end() < end:
            yield start, boundary.start() + len(boundary[1].rstrip())
            start = boundary.end()
    yield start, end


def _parts(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    while (end - start) * 4 > LONGEST:
        part = text[start : min(start + LONGEST, end)].encode(errors="replace")[:LONGEST].decode(errors="ignore")
        if start + len(part) >= end:
            break
        cuts = (part.rfind(mark, len(part) // 2) + 1 for mark in ("; ", ", ", "，", "、", " "))
        cut = next(filter(None, cuts), len(part))
        yield start, start + cut
        start += cut
    yield start, end
