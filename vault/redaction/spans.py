"""What the rules share: where a secret stands, and what a value looks like."""

import re
from collections.abc import Iterator

Span = tuple[int, int, str]  # start, end, kind of secret

_PLACEHOLDER = r"""(?ix)
    \[redacted.* | \[forgotten.* | <[^<>]*>? | \$[{(].* | (?-i:\$(?:[A-Z_][A-Z\d_]*|[a-z_]+|\d))
    | \#?\{.*\} | \{\{.* | %s | %\(?\w+[%)]s?
    | [*x.•…_-]+ | (?:your|my|the)[_ -][a-z_ -]+ | none | null | nil | true | false | undefined"""
# These mix letters with digits or signs as passwords do. The pattern reads a value in lower case.
_TECHNICAL = r"""(?x)
    [/~.\#@$%&*<(\[{\\-][a-z_/.:-]*\d{0,2}\W* | [~.]*/.* | \#[\da-f]+ | \w+://.* | arn:.* | --.* | .*\[redacted.*
    | [\w./@-]+\.(?:[a-z]{1,4}|local|internal|service)(?::[\d:-]+)? | [\w.@-]+(?:/[a-z_.-]+\d{0,3}[\w.-]{0,2})+/?
    | [a-z_-]*[v@=<>~^-]*\d+(?:\.[\dx]+)+.* | [\d.,_]+-?[a-z]{1,7}(?:-[a-z]+)* | \d{4}-\d\d-\d\d.* | [\w.-]+:[\d:-]+
    | [a-z_.:-]+\d*[(\[<].* | .*(?:\$\{|\{\{|::|=>|->|%[sdvqw]|\\[a-z]).* | [a-z_.-]+=.*
    | (?:.*[_.-])?(?:sha|aes|md|argon|utf|base|pbkdf|pkcs|oauth|ed|[ehr]s|rsa|x|u?int|float|ipv|tlsv?|http|rfc|iso|cve
        |ec|s|k|i|win|python|sqlite|log|auth|gpt|chacha|fido)-?(?:[1-58]|16|18|20|32|64|128|256|384|509|512|\d{4,5})
        (?!\d)[a-z\d_.-]*
    | .*/\.\./.* | 1password | [23]fa.*"""
_PRONOUNCEABLE = r"(?i)(?!.*[^aeiouy]{4})(?=.*[aeiouy]).{3,}|[_./-]"
_UUID = r"(?i)[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}"


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def words_in(name: str) -> list[str]:
    """In lower case: `api`, `key` and `id` for `apiKey_ID`."""
    return list(map(str.lower, re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)))


def positions(cues: bytes, cue: bytes) -> Iterator[int]:
    position = cues.find(cue)
    while position >= 0:
        yield position
        position = cues.find(cue, position + len(cue))


def cues_of(text: str) -> bytes:
    """The text in lower case, with one byte for each character, so that positions agree."""
    return text.encode("ascii", "replace").lower()


def is_placeholder(value: str) -> bool:
    """Whether it only stands for a secret, as `$TOKEN`, `<password>` and `****` do."""
    return not value.strip() or bool(re.fullmatch(_PLACEHOLDER, value))


def is_uuid(value: str) -> bool:
    return len(value) == len("00000000-0000-0000-0000-000000000000") and bool(re.fullmatch(_UUID, value))


def looks_generated(value: str, length: int) -> bool:
    """Whether it has letters and digits, or mixed case that is no run of words, and is this long."""
    if len(value) < length or " " in value or not any(map(str.isalpha, value)):
        return False
    return any(map(str.isdigit, value)) or len(re.findall("[a-z][A-Z]", value)) * 6 > len(value)


def looks_random(value: str, length: int = 16) -> bool:
    """Whether a machine drew it. Unlike a name or a path, it keeps changing between cases and digits."""
    if len(value) < length or not re.fullmatch(r"[\w+/=.~:%|-]+", value, re.ASCII) or "://" in value:
        return False
    sample = value[:200]
    if re.fullmatch(r"[\da-f-]+|[\dA-F-]+", sample):
        return bool(re.search(r"\d[a-fA-F].*\d", sample))
    if sample.isalnum() and (sample.islower() or sample.isupper()):
        return len(re.findall(r"\d[A-Za-z]", sample)) >= 2 or (
            len(sample) >= 24 and not sample.isalpha() and not sample.isdigit()
        )
    pieces = re.findall(r"[A-Z]?[a-z]{2,}|[A-Z]{3,}(?![a-z\d])(?=[_.-]|\Z)|[_./-]", sample)
    in_words = sum(len(piece) for piece in pieces if re.fullmatch(_PRONOUNCEABLE, piece))
    changes = len(re.findall(r"[a-z](?=[A-Z\d])|\d(?=[A-Za-z])|[A-Z](?=\d|[A-Z][a-z])", sample))
    return changes * 6 >= len(sample) and in_words < len(sample) * (0.75 if changes >= 12 else 0.6)


def looks_like_password(value: str) -> bool:
    """Whether it mixes letters with digits or signs, and is no path, version, algorithm or piece of code."""
    if not 6 <= len(value) <= 200 or value.isalpha() or " " in value or not any(map(str.isalpha, value)):
        return False
    if not re.search(r"\d|[!#$%^&*@?+~]\w|[A-Z].*[a-z][!#$%]", value) or is_placeholder(value):
        return False
    return not re.fullmatch(_TECHNICAL, value.lower()) or looks_random(value, 20)


def looks_like_phrase(value: str) -> bool:
    """Whether it is words run together, as in `MapleHarbor`, that say nothing of programs."""
    joined = re.fullmatch(r"(?:[A-Z][a-z]{2,}+[._-]?){2,}|[a-z]{3,}+(?:-[a-z]{3,}+){2,}(?<!ed)", value)
    return bool(joined) and not speaks_of_code(value)


def speaks_of_code(value: str) -> bool:
    """Whether it holds a word by which variables and types are named."""
    return not _CODE_WORDS.isdisjoint(words_in(value))


_CODE_WORDS = word_set(
    """password passwords passwd passphrase pass pwd pw secret secrets token tokens key keys credential credentials
    creds auth login str string bytes type types field hash hashed value values config cfg conf env input self this req
    request args opts options params props var local data settings ref none optional error exception manager handler
    provider service client class model form name id text char array buffer list map object result response test mock
    fake example default new old get set user context ctx api"""
)
