"""What the name of a setting, a variable or a column says about its value."""

import re
from functools import lru_cache

from vault.redaction.spans import is_uuid, looks_generated, looks_like_password, looks_random, word_set, words_in

# From the surest down. The first two make any literal value a secret, and the others ask more of it.
PASSWORD, SECRET, LIKELY, MAYBE, UNLIKELY = "password", "secret", "likely", "maybe", "unlikely"
SURE = (PASSWORD, SECRET)
# Every telling name holds one of these, with one of its endings.
_CUES = (
    (b"pass", (b"words", b"word", b"wort", b"wd", b"phrase", b"code", b"e")),
    (b"pw", (b"d",)),
    (b"secret", (b"s",)),
    (b"token", (b"s",)),
    (b"key", (b"s",)),
    (b"auth", (b"enticate",)),
    (b"cred", (b"entials", b"ential", b"s")),
    (b"salt", ()),
    (b"psk", ()),
)
_PASSWORD_ENDINGS = ("password", "passwort", "passwd", "passphrase", "passcode", "pwd")
_PASS_AFTER = word_set("db user admin root smtp mail ftp ssh key store sql mysql pg redis wifi proxy require master")
_SECRET_KEYS = word_set(
    "api access secret private auth master signing encryption account app license subscription shared hmac client"
)
_SECRET_TOKENS = word_set("api access auth bearer bot refresh session private secret security oauth")
_OTHER_WORDS = word_set("auth credential credentials creds salt apikeys secrets tokens")
# Before a bare `key` or `token`, these say that it is no credential.
_HARMLESS = word_set(
    """public pub publishable cache primary foreign sort partition idempotency object s3 gpg page next continuation
    first second single render eos bos pad site routing row storage translation dedupe lock host"""
)
# Straight before the telling word, these make it a switch.
_SWITCHES = word_set("no use has is show require ask max min")
# After the telling word, these say whose secret it is.
_QUALIFIERS = word_set(
    """base prod production dev development test staging stage live old new value readonly ro rw ci admin root user db
    primary secondary replica backup local qa uat jwt v b64 plain plaintext raw current previous data confirmation"""
)
# After the telling word, these say that the value is about a secret and not one.
_DESCRIPTIONS = word_set(
    """file path dir name names id ids arn ref url uri endpoint length len size count min max limit ttl type kind field
    label header prefix suffix regex pattern format algorithm alg hasher encoder policy timeout expiry expires at
    version method mode env var param stdin fingerprint sha checksum digest region address backend
    placeholder hint error message provider"""
)


def telling_words(text: str, cues: bytes) -> list[tuple[int, int]]:
    """Where such words stand, in order: `key` in `apiKeyId` and in `the key`, but not in `keyword`."""
    found = []
    for cue, endings in _CUES:
        start = cues.find(cue)
        while start >= 0:
            end = start + len(cue)
            if cues.startswith(endings, end):
                end += next(len(ending) for ending in endings if cues.startswith(ending, end))
            if not text[end : end + 1].islower():
                found.append((start, end))
            start = cues.find(cue, end)
    return sorted(found)


@lru_cache(maxsize=4096)
def strength(name: str) -> str:
    """How surely a value with this name is a secret. Empty if the name says nothing of the sort."""
    words = words_in(name)
    for at in reversed(range(len(words))):
        if not (found := _strength_of(words[at], words[:at], name)):
            continue
        after = words[at + 1 :]
        if _QUALIFIERS.issuperset(after):
            return found
        if not _DESCRIPTIONS.isdisjoint(after[-1:] if found in SURE else after):
            return ""
        return LIKELY if found == PASSWORD or (found == SECRET and name.isupper()) else UNLIKELY
    return ""


def _strength_of(word: str, before: list[str], name: str) -> str:
    last = before[-1] if before else ""
    if word.endswith(_PASSWORD_ENDINGS) or word in ("pw", "pass") or word.removesuffix("pass") in _PASS_AFTER - {word}:
        is_ambiguous = word in ("pw", "pass", "pwd", "oldpwd") and not (before or name in ("PASS", "PW"))
        return LIKELY if is_ambiguous or last in _SWITCHES or (word == "pass" and last in _HARMLESS) else PASSWORD
    if word.endswith("secret") or word in ("rootpw", "bindpw", "psk", "masterauth"):
        return LIKELY if last in _SWITCHES else SECRET
    if word.endswith(("key", "token")):
        noun = "key" if word.endswith("key") else "token"
        sort = word.removesuffix(noun) or last
        if sort in (_SECRET_KEYS if noun == "key" else _SECRET_TOKENS):
            return SECRET
        if not _HARMLESS.isdisjoint([*before, sort]):
            is_open = noun == "key" or not {"page", "next", "continuation"}.isdisjoint(before)
            return "" if is_open and not (noun == "token" and name.isupper()) else MAYBE
        if noun == "token":
            return SECRET if name.isupper() and before and last not in _SWITCHES else MAYBE
        return MAYBE if name.isupper() and before else UNLIKELY
    return MAYBE if word in _OTHER_WORDS or (word, last) == ("keys", "api") else ""


def suits(value: str, strength: str) -> bool:
    """Whether the value looks enough like a secret, for a name that alone does not settle it."""
    if strength == UNLIKELY:
        is_digest = len(value) in (40, 64) and re.fullmatch(r"[\da-f]+", value)
        return looks_random(value, 20) and not (is_digest or is_uuid(value))
    if strength == MAYBE:
        return looks_random(value) or (looks_generated(value, 12) and looks_like_password(value))
    return looks_like_password(value) or looks_random(value)


def kind(strength: str) -> str:
    return "password" if strength in (PASSWORD, LIKELY) else "secret"
