"""Cutting a message into whole sentences, and telling prose from what was pasted."""

from __future__ import annotations

import re

PROSE, ITEM, HEADING, ROW, PASTED = "prose", "item", "heading", "row", "pasted"
LONGEST_SENTENCE = 420  # bytes; a longer one is cut into parts that follow each other
SHORT_CODE = 260  # characters of a fenced block that is quoted whole or not at all
MOST_READ = 30_000  # characters of a huge message, from its start and its end
MOST_SENTENCES = 1000
WRAPPED_LINE = range(56, 161)  # characters

_ITEM = re.compile(
    r"(?:[-*+•]\s+)?(?:\*\*|#+ )?\(?(?:(\d{1,2})[.)]|([A-Fa-f](?=\))|[A-F](?=\.))[.)])(?:\*\*)?\s|[-*+•]\s"
)
_BOUNDARY = re.compile(r"`[^`]*`|\b(?:e\.g|i\.e|vs|etc|cf|approx)\.|((?<![.\s])[.!?।؟]+[\"'”)*_]*\s+|[。！？]+\s*)")
_MACHINE_LINE = re.compile(
    r"[$%>#+@{}<|│⎿]|//|--|\W?\d{1,4}[/:-]\d\d[/:-]\d\d|\S+:\d+[:)]|[\w.-]+ ?:?= ?\S|\S+@\S+[:$ ].*[$%#] "
    r'|"\w+": '
    r"|(?:Traceback|File \"|at \S+ ?\(|[\w.]*(?:Error|Exception)\b:|(?:error|fatal|panic|warning)(?:\[\w+\])?:"
    r"|npm (?:ERR|WARN)|\[?(?:ERROR|WARN|WARNING|INFO|DEBUG|FAIL|FAILED|PASS)\b)"
)
_FIELD = r"\w+(?: \w+)?: \S+"
_PREAMBLE = re.compile(r"(?s)\s*<(system[-_]\w+)>(.*?)</\1>")
_WORD = re.compile(r"[^\W_]+(?:['_.][^\W_]+)*")
_UNSPACED = "[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]"


class Sentence:
    """`number` counts sentences and `block` paragraphs or list items. `mark` is an item's own number or letter."""

    __slots__ = ("block", "kind", "lead", "mark", "number", "opens", "text", "unfinished", "words")

    def __init__(self, text: str, kind: str, number: int, block: int, *, opens: bool, mark: str = "") -> None:
        self.text = text
        self.kind = kind
        self.number = number
        self.block = block
        self.opens = opens  # the first of its block
        self.mark = mark
        self.lead: Sentence | None = None  # the heading, or the line with a colon, that it stands under
        self.unfinished = False  # it goes on in the next one
        self.words = words_of(text)


def words_of(text: str) -> list[str]:
    """In lower case. Scripts without spaces give pairs of characters."""
    words = _WORD.findall(text.lower().replace("’", "'"))
    if text.isascii() or max(text) < "\u0e00" or not any(_is_unspaced(max(word)) for word in words):
        return words
    return [part for word in words for part in _pairs(word)]


def own_words(text: str) -> str:
    """Apps that drive an agent put their instructions before the user's. Only the files that they attach are kept."""
    start, attached = 0, []
    while preamble := _PREAMBLE.match(text, start):
        start = preamble.end()
        attached += re.findall(r"(?m)^- /.*", preamble[2])
    return "\n\n".join([text[start:], *attached]).strip() if start else text


def sentences(text: str, *, typed: bool, most: int = MOST_READ) -> list[Sentence]:
    """`typed` text is a person's, who pastes logs without fences."""
    if len(text) > most:
        text = _ends_of(text, most)
    found: list[Sentence] = []
    heading = lead = None
    for block, (kind, mark, line) in enumerate(_blocks(text, typed)):
        parts = _split(line, _ITEM.match(line)) if kind in (PROSE, ITEM) else [line]
        for place, part in enumerate(parts):
            pieces = _pieces(part)
            for order, piece in enumerate(pieces):
                opens = not place and not order
                sentence = Sentence(piece, kind, len(found), block, opens=opens, mark=mark if opens else "")
                sentence.lead = None if kind == HEADING else heading if kind == PROSE else lead or heading
                sentence.unfinished = order < len(pieces) - 1
                found.append(sentence)
        if kind == HEADING:
            heading, lead = found[-1], None
        elif kind == PROSE:
            lead = found[-1] if introduces(found[-1]) else None
    return found[:MOST_SENTENCES]


def introduces(sentence: Sentence) -> bool:
    return sentence.kind == HEADING or sentence.text.rstrip("*_ ").endswith((":", "："))


def as_quoted(sentence: Sentence) -> str:
    """Marks that kept lines apart are turned into ones that work within a line."""
    text = sentence.text
    if sentence.kind == PASTED:
        return f"`{text}`" if "`" not in text else f"“{text}”"
    if sentence.opens and text[:2] in ("- ", "* ", "+ "):
        text = f"• {text[2:]}"
    if "`" not in text or "**" not in "".join(text.split("`")[1::2]):
        text = text.replace("**", "") if text.count("**") % 2 == 0 or text.startswith("**") else text
    return f"{text}:" if sentence.kind == HEADING and text[-1:].isalnum() else text


def clip(text: str, size: int) -> str:
    """On one line, in at most `size` bytes, ending on a whole word where it can."""
    line = " ".join(text[: size * 8].split())
    if len(encoded := line.encode(errors="replace")) <= size:
        return line
    start = encoded[: size - 3].decode(errors="ignore")
    space = start.rfind(" ")
    return (start[:space] if space > len(start) * 0.6 else start) + "…"


def _ends_of(text: str, most: int) -> str:
    head, tail = text[: most * 4 // 5], text[-most // 5 :]
    tail = tail.partition("\n")[2] or tail
    # Closing and reopening a fence that the cut falls in keeps code from passing for prose.
    return "\n".join([head, "```" * (head.count("```") % 2), "…", "```" * (tail.count("```") % 2), tail])


def _blocks(text: str, typed: bool) -> list[tuple[str, str, str]]:
    """Kind, item mark and text of each paragraph, item or pasted line."""
    blocks: list[tuple[str, str, str]] = []
    fence, previous, opened = "", "", 0
    titled = "\n## " in text  # else a line that starts with `# ` is more likely a pasted comment
    for raw in text.splitlines():
        line = " ".join(raw.split())
        if line.startswith(fence or ("```", "~~~")) and (fence or "```" not in line[3:]):
            code = " ⏎ ".join(block[2] for block in blocks[opened:]) if fence else ""
            if 0 < len(code) <= SHORT_CODE:
                blocks[opened:] = [(PASTED, "", code)]
            fence, previous, opened = "" if fence else line[:3], "", len(blocks)
        elif fence and line:
            blocks.append((PASTED, "", line))
        elif not any(map(str.isalnum, line)):
            previous = ""
        else:
            # A log goes on past a blank line if what follows is no sentence, as with "Files: 3".
            in_log = bool(blocks and blocks[-1][0] == PASTED and (previous or re.fullmatch(_FIELD, line)))
            kind, mark = _kind(raw, line, typed, in_log=in_log, titled=titled)
            if kind == PROSE and blocks and blocks[-1][0] in (PROSE, ITEM) and _wraps(previous, line):
                blocks[-1] = (*blocks[-1][:2], f"{blocks[-1][2]} {line}")
            else:
                blocks.append((kind, mark, line.lstrip("# ") if kind == HEADING else line))
            previous = line
    return blocks


def _kind(raw: str, line: str, typed: bool, *, in_log: bool, titled: bool) -> tuple[str, str]:
    item = _ITEM.match(line)
    mark = (item[1] or item[2] or "").lower() if item else ""
    if line[0] == "#" and line.lstrip("#").startswith(" ") and not in_log:
        return PASTED if typed and line[1] == " " and not titled else HEADING, mark
    if line[0] == "|" == line[-1]:
        return ROW, ""
    if item and not (typed and in_log and raw[0].isspace()):
        return ITEM, mark
    if line.startswith("**") and line.rstrip(":").endswith("**") and line.count("**") == 2 and line[-3] not in ".!?":
        return HEADING, ""
    if (
        line.startswith((">", "==="))
        or (not typed and " " not in line and "/" in line)
        or (typed and (in_log or raw.startswith(("    ", "\t")) or _looks_pasted(line)))
    ):
        # Words typed straight under a log read as a sentence, or open as a person would, and hold no symbols.
        sentence = (raw[0].isupper() and line[-1] in ".?!") or raw.lower().startswith(("i ", "we ", "can ", "please "))
        spoken = in_log and sentence and not _looks_pasted(line) and ":" not in line
        return PROSE if spoken else PASTED, ""
    return PROSE, ""


def _looks_pasted(line: str) -> bool:
    if _MACHINE_LINE.match(line[:120]):
        return line[0] not in "@#" or line.startswith(("@@", "# "))  # people start with @file and #12
    tokens = line.split()
    plain = sum(token.strip(".,:;!?()'\"*").replace("'", "").isalpha() or not token.isascii() for token in tokens)
    return line[-1] in "{};" or (plain < 3 and plain * 2 < len(tokens) and "`" not in line and len(line) > 24)


def _wraps(previous: str, line: str) -> bool:
    """Whether a line goes on with a sentence that was broken to fit a screen."""
    return len(previous) in WRAPPED_LINE and previous[-1] not in ".!?:。" and line[0].islower()


def _split(line: str, item: re.Match[str] | None) -> list[str]:
    parts, start = [], 0
    for boundary in _BOUNDARY.finditer(line, item.end() if item else 0):
        if boundary[1] and not boundary[1].startswith("..") and boundary.end() < len(line):
            parts.append(line[start : boundary.end()].rstrip())
            start = boundary.end()
    return [*parts, line[start:]]


def _pieces(sentence: str) -> list[str]:
    if len(sentence) * 4 <= LONGEST_SENTENCE:
        return [sentence]
    pieces: list[str] = []
    start = 0
    while True:
        window = sentence[start : start + LONGEST_SENTENCE].encode(errors="replace")[:LONGEST_SENTENCE]
        part = window.decode(errors="ignore")
        if start + len(part) >= len(sentence):
            return [*pieces, part.strip()]
        cuts = (part.rfind(mark, len(part) // 2) for mark in ("... ", "; ", " — ", ", ", "，", "、", " "))
        cut = next((place for place in cuts if place > 0), len(part))
        end = len(part) if cut == len(part) else cut + 3 if part.startswith("...", cut) else cut + 1
        pieces.append(part[:end].strip())
        start += end


def _is_unspaced(letter: str) -> bool:
    return "\u0e00" <= letter <= "\u0e7f" or "\u3040" <= letter <= "\u9fff"


def _pairs(word: str) -> list[str]:
    if not _is_unspaced(max(word)):
        return [word]
    runs = re.findall(f"({_UNSPACED}+)|([a-z0-9_]+)", word)
    return [
        part
        for run, latin in runs
        for part in ([latin] if latin else [run[n : n + 2] for n in range(max(len(run) - 1, 1))])
    ]
