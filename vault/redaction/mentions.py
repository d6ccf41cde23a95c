"""Secrets known by a word near them, in a sentence or in a line of code that has no plainer form.

The word alone proves little, so the value must look the part. The looser the tie, the more it must.
"""

import re
from collections.abc import Iterator

from vault.redaction.spans import (
    Span,
    is_placeholder,
    is_uuid,
    looks_like_password,
    looks_like_phrase,
    looks_random,
    positions,
    speaks_of_code,
    word_set,
)

_OTHER_CUES = (b"log", b"sign", b"connect", b"crypt", b"hmac", b"fernet")
_TRANSLATIONS = ("contraseña", "Contraseña", "пароль", "Пароль", "密码", "密碼", "パスワード", "비밀번호")
_REACH = 120
_WORD = r"""(?ix)
    (?P<password> pass(?:word|wort|wd|phrase|code) | pw(?!d) | (?<=mot\ de\ )passe | contraseña | пароль | 密[码碼]
      | パスワード | 비밀번호 )
    | (?P<account> (?:pass|pwd|cred(?:s|entials?)|log\ ?in|sign\ in) (?-i:(?![a-z])) )
    | (?P<key> (?:secret|token|key)s? | auth(?=\ ) )
    | (?P<call> (?:auth|connect|crypt|hmac|fernet|sign(?=\()) (?=[\w.]{0,20}+[(=]) )"""
# A quoted text or a word, after a word or a sign that can introduce a value.
_INTRODUCED = r"""(?x)
    (?P<link> (?:\b(?:is|was|ist|est|es|be|to|now|still|use|try|with|it's|and|as|or)|\A's):?[ ]++ | [:=/>→—–.-][ ]++
      | \A[ ]++ | [是为は：][ :：]*+ )
    \**+ (?= "(?P<double>[^"\n]{4,100})" | '(?P<single>[^'\n]{4,100})' | “(?P<curly>[^”\n]{4,100})”
           | `(?P<ticked>[^`\n]{4,200})` | (?P<bare>[^\s"'`，。]{4,200}+) )"""
_ANNOUNCED = r"""(?x) (?<!\S) ["'`(]?+ (\S{6,100}?) ["'`]? [ ] (?:is|was|as|for) [ ] (?:the|my|our|your|its|a) [ ]
    (?:[\w-]++[ ]){0,3} \Z"""
_LITERAL = r"""(["'])([^\s"'\\]{8,200}+)(?:\\[rn])?\1"""
_LOOSE_WORD = r"""(?<![^\s"'`(>:])[^\s"'`()<>:,;\\]{8,60}+(?![(:])"""
_LONG_WORD = r"(?<![\w+/=.~-])[\w+/~-][\w+/=.~-]{7,}+"
_TYPED_WORD = r"""[A-Za-z\d!_.@#-]{8,32}+(?=[\s"'`,)@\\]|\Z)"""
_NAMES_AN_ID = r"(?i)(?:commit|sha\d*|hash|digest|checksum|fingerprint|id|revision|public key|etag|\bin|\bat)\W{1,4}\Z"
_OPEN_KEYS = ("public ", "cache ", "primary ", "idempotency ", "gpg ", "host ", "object ", "partition ", "page ")
_SECRET_KEYS = ("api ", "secret ", "access ", "client ", "auth ")
# "The password is" goes on far more often with an adjective than with a password.
_ADJECTIVE_ENDS = r"(?:ed|ing|ble|ly|ive|ent|ant|ous|al|ic|less|ful|ary|ory|ect|id|ure|own|ough|where|text|ger|ker)\Z"
_ADJECTIVES = word_set(
    """strong unique hidden stolen random simple written forgotten chosen broken complex private shorter common unsafe
    before inside already because always therefore generate another something anything nothing obsolete plaintext
    better empty lowercase uppercase unset present redundant included missing lost right either within"""
)


def mentioned_secrets(text: str, cues: bytes, words: list[tuple[int, int]]) -> Iterator[Span]:
    places = [start for start, _ in words] + [at for cue in _OTHER_CUES if cue in cues for at in positions(cues, cue)]
    if not text.isascii():
        places += [at.start() for word in _TRANSLATIONS if word in text for at in re.finditer(word, text)]
    for position in places:
        if word := re.compile(_WORD).match(text, position):
            before, after = text[max(0, position - _REACH) : position].rpartition("\n")[2], _after(word)
            if word["password"] or not _is_plain_prose(before + after):
                yield from _near(word, before, after)
    if "!" in text:
        yield from _self_evident(text)


def _is_plain_prose(text: str) -> bool:
    """With no digit and no capital, it holds nothing that a weak hint could make a secret."""
    return text.islower() and not re.search(r"\d", text)


def _after(word: re.Match[str]) -> str:
    """The rest of the line. After a label, a value may stand alone on the next, which then counts as part of it."""
    line, _, below = word.string[word.end() : word.end() + 2 * _REACH].partition("\n")
    is_label = line.rstrip(" \r\"'").endswith(":") or (word["password"] and (not line.strip() or "<<" in line))
    alone = is_label and re.match(r"\s*+(?:```\s++|- |send )?\S++(?=[ \r]*+(?:\n|\Z))", below)
    return f"{line} {re.sub(r'[^!-_a-~]', ' ', alone[0])}" if alone else line


def _near(word: re.Match[str], before: str, after: str) -> Iterator[Span]:
    is_word = not re.match("[A-Za-z_./]", before[-1:]) and not re.match(r"[A-Za-z\d_(\[=/-]|\.\w", after)
    if is_word and (word["password"] or word["account"]):
        yield from _in_sentence(word, before, after)
    if is_word and not word["password"] and not before.lower().endswith(_OPEN_KEYS):
        yield from _keys_in_sentence(word, before, after)
    if word[0].lower() not in ("pass", "key", "keys", "token", "tokens") and "(" in before + after:
        yield from _in_call(word, before, after)


def _in_call(word: re.Match[str], before: str, after: str) -> Iterator[Span]:
    """As in `ftp.login("me", "X")` and `Field(default="X", description="the password")`."""
    if not re.match(r"""[\w.]*+["']?[(,)=]|\W? ?[=:]""", after):
        return
    start = word.start() - len(before)
    for literal in re.finditer(_LITERAL, before + word[0] + after):
        is_argument = word["password"] and literal.start() == len(before + word[0] + "(") and after.startswith("(")
        is_near = literal.start() > len(before) or word["password"]
        if (is_near and _is_unmistakable(literal[2])) or (is_argument and looks_like_password(literal[2])):
            yield start + literal.start(2), start + literal.end(2), "password"


def _in_sentence(word: re.Match[str], before: str, after: str) -> Iterator[Span]:
    """As in "the password for staging is X", "log in with admin / X" and "use X as the password"."""
    is_sure, start = bool(word["password"]), word.end()
    sentence = re.split(r"(?<=[a-z][.?])\s", after, maxsplit=1)[0]
    for found in re.compile(_INTRODUCED).finditer(sentence):
        group = found.lastgroup or ""
        value = _trimmed(found[group]) if group == "bare" else found[group]
        says_so = found["link"].rstrip(": ") in ("is", "was", "ist", "to", "be", "now")
        is_all = found["link"].startswith("is") and found.start() == 1 and not sentence[found.end(group) :].strip()
        is_near = found.start() <= _REACH // 2
        if is_sure and is_near and (_is_password(value, group, says_so) or (is_all and _is_noun(value))):
            yield start + found.start(group), start + found.start(group) + len(value), "password"
    for found in re.finditer(_LOOSE_WORD, sentence):
        if found.start() <= _REACH // 2 and _is_unmistakable(value := found[0].rstrip(".?")):
            yield start + found.start(), start + found.start() + len(value), "password"
    if is_sure and (announced := re.search(_ANNOUNCED, before)) and _is_password(announced[1], "bare", False):
        start = word.start() - len(before)
        yield start + announced.start(1), start + announced.end(1), "password"


def _trimmed(word: str) -> str:
    """Without the punctuation of the sentence round it."""
    word = word.rstrip(".,;:?").removesuffix("**")
    return word.rstrip(").,") if "(" not in word else word


def _is_noun(word: str) -> bool:
    is_plain = len(word) >= 6 and word.isascii() and word.isalpha() and word.islower() and not speaks_of_code(word)
    return is_plain and word not in _ADJECTIVES and not re.search(_ADJECTIVE_ENDS, word)


def _is_password(value: str, quoting: str, says_so: bool) -> bool:
    if looks_like_password(value):
        is_name = re.fullmatch(r"[\w.-]+", value) and speaks_of_code(value) and not value[-1].isdigit()
        return not (is_name or is_uuid(value) or re.fullmatch(r"[\da-f]{7,12}|[\da-f]{40}|[A-Z]+-?\d+", value))
    if not says_so or is_placeholder(value):
        return False
    if quoting in ("double", "single", "curly"):
        return not speaks_of_code(value) and not re.search(r"(?i)ed\b|wrong|incorrect|invalid|empty|too |[{$%]", value)
    return looks_like_phrase(value) or looks_random(value, 12) or (value.isdigit() and len(value) >= 6)


def _is_unmistakable(value: str) -> bool:
    """Whether it is a password even to a reader who has only a hint of one."""
    if len(value) < 8 or value.isalpha() or not value.isascii() or not looks_like_password(value):
        return False
    is_mixed, has_digit = value.lower() != value != value.upper(), any(map(str.isdigit, value))
    if is_mixed and looks_random(value, 20):
        return not re.match(r"[a-z]{2,8}[_-]|.*(?:Key|SHA\d)", value)  # an id, or the name of a type
    if re.search(r"[/:={}<>\[\],|]|\A[a-z]\w*\.[A-Za-z]+\Z", value):
        return False
    if re.search(r"[!#$%^&*@]", value):
        return has_digit or (is_mixed and not value.rstrip("!*").lstrip("*@#$").isalpha())
    is_product = re.fullmatch(r"[A-Z][a-z]+[A-Z][A-Za-z]+\d|.*[A-Z]{3}.*", value)
    return has_digit and is_mixed and (looks_random(value) or not (speaks_of_code(value) or is_product))


def _keys_in_sentence(word: re.Match[str], before: str, after: str) -> Iterator[Span]:
    """As in "here is the token for CI: X", "X is my key" and `wandb login X`."""
    sentence = re.split(r"(?<=[a-z][.?])\s|[,;{]", after, maxsplit=1)[0]
    is_named = before.lower().endswith(_SECRET_KEYS) or word[0] == "secret"
    for found in re.finditer(_LONG_WORD, sentence):
        value, lead, start = found[0].rstrip("."), word[0] + sentence[: found.start()], word.end() + found.start()
        is_id = re.search(_NAMES_AN_ID, lead) or (is_uuid(value) and not re.search(r"(?:is|:) \W?\Z", lead))
        if len(lead) > _REACH // 2 or is_id or re.search(r"""[:=@]\Z|\A\w+["']""", lead):
            continue
        if word["account"] and not re.fullmatch(r"\w+ (?:-\w )?", lead):
            continue
        is_said = is_named and re.fullmatch(r"\w+ (?:is|was):? \W?", lead) and looks_like_password(value)
        if is_said or (looks_random(value) and not re.match(r"(?:[a-z]+-){2}|[A-Z]{3,4}-\w{4}-", value)):
            whole = re.compile(_LONG_WORD + "!*").match(word.string, start) or found
            yield start, start + len(whole[0].rstrip(".")), "secret"
    if word["key"] and (announced := re.search(_ANNOUNCED, before)) and looks_random(announced[1]):
        start = word.start() - len(before)
        yield start + announced.start(1), start + announced.end(1), "secret"


def _self_evident(text: str) -> Iterator[Span]:
    """Capitals, small letters, digits and an exclamation mark in one word are what password rules ask for."""
    done = 0
    for mark in re.finditer(r"!(?<=[A-Za-z\d]!)", text):
        if mark.start() < done:
            continue
        lead = re.split(r"""[\s"'`:=>(]""", text[max(0, mark.start() - 40) : mark.start()])[-1]
        if not (word := re.compile(_TYPED_WORD).match(text, mark.start() - len(lead))):
            continue
        value, done = word[0], word.end()
        has_all = all(re.search(sort, value) for sort in ("[A-Z]", "[a-z]{2}", r"\d\d|\d[a-zA-Z]|[a-z]![A-Za-z]+\d"))
        if has_all and looks_like_password(value) and not re.search(r"![A-Z]{1,2}\d+\Z|\d\.\d", value):
            yield *word.span(), "password"
