"""Secrets known by the name they are given, in `.env` files, settings, flags and code.

The hard part is to leave code alone: `password = args.password` and `token: str` hold no secret.
"""

from __future__ import annotations

import re
from functools import lru_cache

from vault.redaction.spans import is_placeholder, looks_generated, positions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from vault.redaction.spans import Span

_CUES = (b"pass", b"pw", b"secret", b"token", b"key", b"auth", b"credential", b"salt")
_SETTERS = ("ENV ", "set -x ", "set -gx ", "setenv ", "configure set ", "config set ")
_SETTING_CALLS = ("define(", "setenv(", "putenv(", "setproperty(", "setdefault(", "getenv(", "environ.get(")
_LONGEST_NAME = 60
_LONGEST_VALUE = 4000

# From a cue to the end of its name, then what joins the name to a value.
_NAME_AND_JOINT = r"""(?x)
    (?P<name>[\w.-]{2,40}+) (?:\\?["']\]?|\*\*|`)?
    (?P<joint>
        # The name and the value are two fields, in Kubernetes, XML or JSON, or two arguments.
        (?:,?\s{1,40}+["']?[Vv]alue["']?(?::\ ?|=) | (?<=["']),\ ?(?=["']))
        | :\ [|>][+-]?\r?\n[ \t]++  # a YAML block
        | \ ?[:=]\ ?\[(?=["'])  # a list
        |
        (?::\ ?(?:str|string|String|&str))?[ \t]*+(?::=|=>|\?=|=(?![=~]))[ \t]*+
        | [ \t]?:(?![:=/])(?:\*\*\ )?[ \t]*+ | \ (?:is|was):?\ | \ )"""
_VALUE = r"""(?x)
    b?"(?P<double>(?>(?:[^"\\\n]|\\.){0,4000}))" | b?'(?P<single>[^'\n]{0,4000}+)'
    | \\"(?P<escaped>[^"\\\n]{0,4000}+)\\"
    | `(?P<ticked>[^`\n]{0,4000}+)` | ["']?(?P<bare>(?>(?:[^\s"'`\\]++|\\(?![rn"]))+))"""

# These match a name in snake case.
_SUFFIX = r"(?:_?(?:\d+|base|prod|production|dev|test|staging|live|old|new|value))?"
_PASSWORD_NAME = rf"(?:password|passwort|passwd|passphrase|passcode|(?:^|_)pass|_pwd?|^pwd){_SUFFIX}$"
_SECRET_NAME = rf"""(?x) (?: secret
    | (?:api|access|secret|private|auth|master|signing|encryption|account|app|license|subscription)_?key
    | (?:api|access|auth|bearer|bot|refresh|session|private|secret|security|oauth)_?token ){_SUFFIX}$"""
_MAYBE_SECRET_NAME = rf"(?:token|(?:^|_)auth|credentials?|client_key_data|(?:^|_)salt|api_?keys){_SUFFIX}$"
_HARMLESS_NAME = r"""(?x) (?:^|_) (?: public|pub|publishable|cache|primary|foreign|sort|partition|idempotency|object
    |s3|gpg|page|next|first|second|single|render|no|use|has|is|show|require|ask|max|eos|bos|pad )_"""

_TYPE_OR_STATUS = r"""(?ix) (?:str|string|text|bytes|bool|boolean|int|integer|number|any|object|optional|required
    |varchar|unknown|await|new|lambda|not|yes|no|ok|set|unset|empty|hidden|missing|invalid|incorrect|denied
    |value|example|[01])\W*"""
_KEY_TYPE = r"[A-Z][A-Za-z\d]*(?:Key|Token|Secret|Password)(?:Types?)?"
_EXPRESSION = (
    r"[&*!@$]?[A-Za-z_][\w:]*+(?>(?:(?:\??\.|->)[A-Za-z_]\w*+)*)(?:[(\[<]|!\().*|[(\[{|>].*|[&*][A-Za-z_.]+\W*"
)
_IDENTIFIER = r"[A-Za-z_]++(?:\d++[A-Za-z_]*+)?(?>(?:(?:\??\.|::)[A-Za-z_]\w*+)+)|[A-Za-z_]++"


def assigned_secrets(text: str, cues: bytes) -> Iterator[Span]:
    for cue in _CUES:
        if cue not in cues:
            continue
        done, name_at = 0, re.compile(_NAME_AND_JOINT).match
        for position in positions(cues, cue):
            if position >= done and (named := name_at(text, position)) and (span := _secret_after(named)):
                done = span[1]
                yield span


def _secret_after(named: re.Match[str]) -> Span | None:
    before, joint = named.string[max(0, named.start() - _LONGEST_NAME) : named.start()], named["joint"]
    lead = before.rstrip("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-")
    name = before[len(lead) :] + named["name"]
    if joint == " " and not name.startswith("--") and not lead.endswith(_SETTERS) and "_authToken" not in name:
        return None
    if joint in (",", ", ") and not lead[:-1].lower().endswith(_SETTING_CALLS):
        return None
    if name.lower() == "key" and lead.lower().endswith(("api ", "secret ", "access ")):
        name = "api_key" if joint.startswith((" is", " was")) else "token"
    if not (strength := _strength(name)):
        return None
    if joint.endswith("["):  # more often rules or error messages than secrets
        strength = "maybe"
    reach = _LONGEST_VALUE if strength != "maybe" else _LONGEST_VALUE // 8  # such names are common
    if not (match := re.compile(_VALUE).match(named.string, named.end(), named.end() + reach)):
        return None
    group = match.lastgroup or ""
    start, value = match.start(group), match[group]
    in_prose = joint.startswith((" is", " was")) or (joint == " " and not name.isupper())
    if group == "bare":
        value = _bare_value(match, name, joint, lead, in_prose)
    if not _is_secret(value, strength, in_prose=in_prose and group == "bare") or is_placeholder(value):
        return None
    end = start + len(value)
    if end == match.endpos and (rest := re.compile(r"[^\s\"'`]+").match(named.string, end)):
        end = rest.end()
    return start, end, "password" if strength == "password" else "secret"


@lru_cache(maxsize=4096)
def _strength(name: str) -> str:
    """How surely the name holds a secret: `password`, `secret`, `maybe`, or not at all."""
    snake = re.sub(r"(?<=[a-z\d])(?=[A-Z])|[.-]", "_", name).lower().strip("_")
    if name in ("PWD", "pwd", "PASS", "Pass") or re.search(_HARMLESS_NAME, snake.removeprefix("next_")):
        return ""
    if re.search(_PASSWORD_NAME, snake):
        return "maybe" if snake == "pass" else "password"
    if re.search(_SECRET_NAME, snake) or (name.isupper() and snake.endswith("_token")):
        return "secret"
    return "maybe" if re.search(_MAYBE_SECRET_NAME, snake) or (name.isupper() and snake.endswith("_key")) else ""


def _is_secret(value: str, strength: str, *, in_prose: bool) -> bool:
    if in_prose and re.fullmatch(r"(?i)(?:sha|aes|argon|utf|base|pbkdf)-?\d.*|\d+-[a-z-]+", value):
        return False
    if strength == "maybe":
        return looks_generated(value, 12) and not value.startswith(("/", "./", "~/", "http"))
    if in_prose:
        return looks_generated(value, 6)
    names_itself = re.search(r"(?i)password|passphrase|secret|token|api.?key", value)
    if names_itself and re.fullmatch(r"[A-Z_]+_[A-Z_]+|[^\d]* [^\d]*|[Pp]assword:?", value):
        return False  # a variable's name, a label or a message
    return strength == "password" or (len(value) >= 4 and (" " not in value or not names_itself))


def _bare_value(match: re.Match[str], name: str, joint: str, lead: str, in_prose: bool) -> str:
    """The unquoted value, or nothing where it is code."""
    value = match["bare"]
    if lead.endswith(("?", "&", ";")) and joint == "=":  # in an address or a connection string
        return re.split(r"[&;]", value)[0]
    if "\n" in joint and joint.startswith(":"):
        return value
    if (
        (joint in ("=", " ") or "alue" in joint)
        and name.isupper()
        and not lead.endswith(("(", ", "))
        and not value.endswith(",")
    ):
        is_call = re.fullmatch(r"[a-z_.]+[(\[](?:\w*[)\]])?", value)
        return "" if is_call or value in ("0", "1") else _with_its_words(match, name, value)
    trimmed = value.rstrip(",;)]}." if in_prose else ",;:)]}")
    if joint.startswith(":") and re.fullmatch(_KEY_TYPE, trimmed):
        return ""
    if re.fullmatch(_TYPE_OR_STATUS, trimmed) or (re.fullmatch(_EXPRESSION, value) and not _is_jumble(value)):
        return ""
    if re.fullmatch(_IDENTIFIER, trimmed) and not looks_generated(trimmed.replace(".", " "), 16):
        # A lone plain word is a value in YAML, INI and on a command line. Anything else names a variable.
        ends_line = re.compile(r"""[ \t\r]*(?:\n|\\n|#|["'`]|\Z)""").match(match.string, match.end())
        is_word = trimmed == value and value.isalpha() and value.islower() and len(value) >= 5
        starts_line = re.search(r"(?:\A|\n|\\n)[\s\d→+-]*\Z", lead)
        if "." in name and joint.strip() == "=" != joint:  # an attribute
            return ""
        stands_alone = (joint == "=" and not lead.endswith(("(", ", "))) or (ends_line and starts_line)
        return value if is_word and stands_alone and value not in name.lower() else ""
    return trimmed if (any(map(str.isalnum, trimmed)) and joint != ":") or looks_generated(trimmed, 8) else ""


def _with_its_words(match: re.Match[str], name: str, value: str) -> str:
    """A password in a `.env` can hold spaces. In a shell, the words after it are a command."""
    text, start = match.string, match.start("bare")
    words = re.compile(r"(\S{1,100}(?: [\w!?']{1,40}){1,10})(?:\r?\n([A-Z_]+=)?|\Z)").match(text, start)
    if not words or "PASS" not in name or name in ("PGPASSWORD", "SSHPASS"):
        return value
    is_app_password = re.fullmatch(r"[a-z]{4}(?: [a-z]{4}){3}", words[1])
    follows_a_setting = re.search(r"(?m)^[A-Z_]+=.*\n\w+=\Z", text[max(0, start - 300) : start])
    return words[1] if is_app_password or words[2] or follows_a_setting else value


def _is_jumble(value: str) -> bool:
    """A generated password can start like a call: `x7(Gq!2#`."""
    return bool(re.search(r"[!#%^~]\w*\d|\d\w*[!#%^~]", value)) and value.count("(") != value.count(")")
