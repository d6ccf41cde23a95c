"""Credentials known by where they are used: in addresses, headers and commands."""

from __future__ import annotations

import re

from vault.redaction.spans import is_placeholder, looks_generated

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from vault.redaction.spans import Span

_ARGUMENT = r"""(?:"([^"\n]{1,200})"|'([^'\n]{1,200})'|([^\s"'`\\]{1,200}))"""
_HEADER_VALUE = r"""\\?["']?\]?[ \t]*+[:=,][ \t]*+\\?["'`]?"""
_CREDENTIAL = r"([\w.~+/=:-]{4,}+)(?![(\[])"

# Kind, cue, a pattern whose last group is the secret, and how long a value must be to count as a generated one.
# With 0, any value counts.
RULES = [
    (
        "password",
        b"://",
        r"""://[^\s/:"'<>\[]{0,200}+:(?!\d+[/?#])((?:(?!://|,\w+:)[^\s"'<>]){1,200})@(?=[\w\[${/])""",
        0,
    ),
    ("token", b"://", r"(?<=http)s?://([\w-]{20,200})@", 20),
    ("signature", b"://", r"[?&](?:sig|X-Amz-Signature|X-Goog-Signature|key)=([\w%+/=-]{20,})", 20),
    (
        "authorization",
        b"authorization",
        rf"(?i)authorization{_HEADER_VALUE}(?:bearer|basic|token|bot|api-?key) +{_CREDENTIAL}",
        0,
    ),
    ("authorization", b"authorization", rf"(?i)authorization{_HEADER_VALUE}(?:[\w-]{{2,20}} +)?{_CREDENTIAL}", 12),
    ("authorization", b"bearer ", rf"[Bb]earer +{_CREDENTIAL}", 16),
    (
        "cookie",
        b"cookie",
        rf"""(?i)cookie{_HEADER_VALUE}([\w.-]{{1,80}}=[^\s"'`;\\]{{12,}}+(?>(?:; [^\s"'`;\\]++)*))""",
        0,
    ),
    ("password", b"curl ", r"""curl [^\n]{0,400}?(?<= )(?:-u ?|--user[ =])["']?[^\s:"']{1,100}:([^\s"']{1,200})""", 0),
    ("password", b"mysql", rf"mysql\w* [^\n|;&]{{0,200}}?(?<= )-p{_ARGUMENT}", 0),
    ("password", b"pass", rf"sshpass -p ?{_ARGUMENT}", 0),
    ("password", b" login ", rf"(?:docker|podman|az) login [^\n|;&]{{0,200}}?(?<= )-p {_ARGUMENT}", 0),
    ("password", b" login ", r"machine \S++\s++login \S++\s++password (\S++)", 0),
    ("password", b"redis-cli ", rf"redis-cli [^\n|;&]{{0,200}}?(?<= )-a {_ARGUMENT}", 0),
    ("password", b"requirepass ", rf"requirepass {_ARGUMENT}", 6),
    ("password", b"--password-stdin", rf"echo (?:-n )?{_ARGUMENT} ?\| ?[^\n|]{{0,200}}--password-stdin", 0),
    ("secret", b"gh secret set ", rf"gh secret set [^\n|;&]{{0,200}}?(?<= )(?:-b ?|--body[ =]){_ARGUMENT}", 0),
    ("password", b"@tcp(", r"""(?<=\w)(?<!\[redacted):([^\s:"']{1,200})@tcp\(""", 0),
    ("password", b":5432:", r":5432:[\w*-]{1,63}:[\w*-]{1,63}:(\S{1,200})", 6),  # a line of .pgpass
    ("password", b"auth", r"""(?:auth=|BasicAuth)\(["'][^"'\n]{1,100}["'], ?["']([^"'\n]{1,200})["']\)""", 0),
    ("password", b"pass", r"<[Pp]assword>([^<\n]{1,200})</", 0),
    ("password", b"pass", r"(?:PASSWORD|ith password) '([^'\n]{1,200})'", 0),
    ("password", b"identified by", r"(?:IDENTIFIED BY|(?<=') identified by) '([^'\n]{1,200})'", 0),
]
_CUES = list(dict.fromkeys(cue for _, cue, _, _ in RULES))
_WORDS_AFTER_A_SCHEME = ("token", "header", "auth", "scheme", "credentials", "authentication", "base64")


def credentials_in_use(text: str, cues: bytes) -> Iterator[Span]:
    if not (present := [cue for cue in _CUES if cue in cues]):
        return
    for kind, cue, pattern, generated_length in RULES:
        for match in re.finditer(pattern, text) if cue in present else ():
            group = match.lastindex or 0
            value = match[group]
            if is_placeholder(value) or (
                kind == "authorization" and value.lower().rstrip(".:") in _WORDS_AFTER_A_SCHEME
            ):
                continue
            if not generated_length or looks_generated(value, generated_length):
                yield *match.span(group), kind
