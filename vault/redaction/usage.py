"""Credentials known by where they are used: in addresses, headers, statements and commands."""

import re
from collections.abc import Iterator

from vault.redaction.spans import Span, is_placeholder, looks_generated, looks_like_password, looks_random

_ARGUMENT = r"""(?:"([^"\n]{1,200})"|'([^'\n]{1,200})'|([^\s"'`\\|<-][^\s"'`\\|]{0,200}))"""
_ECHO = rf"""(?:echo(?: -[ne])?|printf(?: ["']?%s(?:\\n)?["']?)?) {_ARGUMENT} ?\| ?"""
_READS_A_SECRET = r"""(?:[^\n|]{0,200}?(?:--password-stdin|--with-token|--passphrase-fd|secrets? (?:set|create|put)\b
|secrets versions add|passwd --stdin)|sudo -k?S|kinit|cryptsetup)""".replace("\n", "")
_HEADER_VALUE = r"""["']?\]?[ \t]*+[:=,][ \t]*+["'`]?"""
_CREDENTIAL = r"([\w.~+/=:-]{4,}+)(?![(\[])"
_SESSION = r"(?:sess(?:ion)?_?(?:id)?|SESS(?:ION)?ID|[._]sid)"

# Kind, cue, a pattern whose last group is the secret, and how long a value must be to count as a generated one.
# With 0, any value counts.
RULES = [
    (
        "password",
        b"://",
        r"""://[^\s/:"'<>\[]{0,200}+:(?!\d+[/?#])((?:(?!://|,\w+:)[^\s"'<>]){1,200})@(?=[\w\[${/])""",
        0,
    ),
    ("token", b"://", r"://(?:(?<=http://)|(?<=https://))([\w-]{20,200})@", 20),
    ("signature", b"://", r"[?&](?:sig|[\w-]{0,8}[Ss]ignature|key|code|appid)=([\w%+/=-]{20,})", 20),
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
        rf"""(?i)cookie{_HEADER_VALUE}((?:[\w.-]{{1,80}}=[^\s"'`;\\]{{0,11}}; ){{0,20}}"""
        r"""[\w.-]{1,80}=(?!\[redacted)[^\s"'`;\\]{12,}+(?>(?:; [^\s"'`;\\]++)*))""",
        0,
    ),
    ("cookie", b"cookie", rf"""{_SESSION}["']?(?:=|: ?|\t)["']?([\w%.+/=-]{{16,}})""", 16),
    ("password", b"|", rf"{_ECHO}{_READS_A_SECRET}", 0),
    ("password", b"passw", r"""echo ["']?[\w.-]{1,40}:([^\s"']{1,200})["']? ?\| ?(?:sudo )?chpasswd""", 0),
    ("password", b"passw", r"(?:machine \S++|default)\s++login \S++\s++password (\S++)", 0),
    ("password", b"passw", rf"htpasswd -[a-zA-Z]{{0,4}}b[a-zA-Z]{{0,4}} (?:[\w./~-]*[./]\S* )?\w\S* {_ARGUMENT}", 0),
    ("password", b"passw", r"(?:PASSWORD|(?:ith|ncrypted) password)(?: ?= ?N?|\(| )'([^'\n]{1,200})'", 0),
    ("password", b"pass:", r"""pass(?:in|out|word)? ["']?pass:([^\s"']{1,200})""", 0),
    ("password", b"rabbitmqctl ", rf"rabbitmqctl (?:add_user|change_password) \S+ {_ARGUMENT}", 0),
    ("password", b"-asplaintext", r"""(?i)SecureString (?:-String )?["']([^"'\n]{1,200})["']""", 0),
    ("password", b".login(", r"""\.login\((?:["'][^"'\n]{1,100}["']|[\w.]+), ?["']([^"'\n]{6,200})["']\)""", 0),
    ("password", b"<<<", rf"(?:sudo -k?S|--password-stdin|kinit)[^\n<]{{0,200}}<<< ?{_ARGUMENT}", 0),
    ("password", b" /p:", r""" /p:([^\s"'=]{6,200})(?!\S)""", 6),
    ("password", b"net use", rf"net use(?:r \w+| [^\n]{{0,200}}?/user:\S+) (?![/*]){_ARGUMENT}", 0),
    ("password", b"://", rf"mc (?:alias set|config host add) \S+ \S+ \S+ {_ARGUMENT}", 0),
    ("password", b"@tcp(", r""":(?<=\w:)(?<!\[redacted:)([^\s:"']{1,200})@tcp\(""", 0),
    ("password", b"sqlplus ", r"""sqlplus (?:-\w+ )?\w+/([^\s@]{1,200})""", 0),
    ("password", b":5432:", r":5432:[\w*-]{1,63}:[\w*-]{1,63}:([^\s\\\"]{1,200})", 6),  # a line of .pgpass
    ("password", b"auth", r"""(?:auth=|BasicAuth)\(["'][^"'\n]{1,100}["'], ?["']([^"'\n]{1,200})["']\)""", 0),
    (
        "password",
        b"identified ",
        r"""(?:IDENTIFIED|(?<=') identified) (?i:(?:with \w+ )?by) ['"]([^'"\n]{1,200})['"]""",
        0,
    ),
]
# Each cue with its rarest byte, which is far quicker to look for.
_CUES = {cue: max(cue, key=lambda byte: b" etaoinsrlhdcumpfgwybvk.-(:/xqz@".find(byte)) for _, cue, _, _ in RULES}
_WORDS_AFTER_A_SCHEME = ("token", "header", "auth", "scheme", "credentials", "authentication", "base64")

# A short flag's meaning depends on the program that it is given to.
_FLAG = r"""(?x)
    [ ](?P<flag>-[pPawuUbkcAXN]|-[sSLkfiv]{1,4}u
      |--(?:user|proxy-user|auth|cookie|body|value|plaintext|secret-string))
    (?P<gap>[ =]?) (?:"(?P<double>[^"\n]{1,2000})" | '(?P<single>[^'\n]{1,2000})' | (?P<bare>[^\s"'`\\]{1,2000}))"""
_LONGEST_COMMAND = 400

# For each flag, the programs that take a password by it. A program of several words needs them all.
_PASSWORD_FLAGS = {
    "-p": "sshpass, mongo, mongosh, mongodump, mongorestore, mongoexport, mongoimport, docker login, podman login, "
    "az login, oc login, cf login, helm login, skopeo login, cqlsh, cypher-shell, twine, rabbitmqadmin, useradd",
    "-P": "sqlcmd, bcp, osql, zip, unzip, mosquitto_pub, mosquitto_sub, ipmitool, ssh-keygen",
    "-N": "ssh-keygen",
    "-a": "redis-cli, valkey-cli, redis-benchmark",
    "-w": "ldapsearch, ldapadd, ldapmodify, ldapdelete, ldapwhoami, ldappasswd, add-generic-password",
    "-k": "openssl enc, unlock-keychain, nuget push",
    "-A": "snmpwalk, snmpget",
    "-X": "snmpwalk, snmpget",
    "-c": "snmpwalk, snmpget",
    "-b": "gh secret set",
    "--body": "gh secret set",
    "--value": "secret set, put-parameter SecureString",
    "--secret-string": "secretsmanager",
}
# These take it only with no space after the flag: `mysql -p shop` names a database.
_JOINED_PASSWORD = "mysql, mysqldump, mysqladmin, mysqlsh, mariadb, mariadb-dump, 7z, 7za, 7zz, rar, unrar"
# These take a user's name, a separator and the password as one argument.
_ACCOUNT_FLAGS = {
    "-u": "curl, lftp",
    "--user": "curl, etcdctl, smbclient",
    "--proxy-user": "curl",
    "-U": "curl, smbclient, rpcclient",
    "-a": "http, https, xh",
    "--auth": "http, https, xh",
    "-A": "ab",
}


def credentials_in_use(text: str, cues: bytes) -> Iterator[Span]:
    if not (present := [cue for cue, rarest in _CUES.items() if rarest in cues and cue in cues]):
        return
    for kind, cue, pattern, generated_length in RULES:
        for match in re.finditer(pattern, text) if cue in present else ():
            group = match.lastindex or 0
            value = match[group]
            is_prose = kind == "authorization" and value.lower().rstrip(".:") in _WORDS_AFTER_A_SCHEME
            if is_prose or is_placeholder(value):
                continue
            if not generated_length or looks_generated(value, generated_length):
                yield *match.span(group), kind


def command_passwords(text: str) -> Iterator[Span]:
    position = 0
    while match := re.compile(_FLAG).search(text, position):
        position, group = match.end("flag"), match.lastgroup or ""
        value, start = match[group], match.start(group)
        flag = re.sub(r"\A-\w+u\Z", "-u", match["flag"])  # the last of several that are run together
        if len(value) < 3 or (group == "bare" and value[0] in "-<>|&"):
            continue
        for first, last, kind in _secrets_in(value, flag, _words_before(match), joined=not match["gap"]):
            if not is_placeholder(value[first:last]):
                yield start + first, start + last, kind


def _words_before(match: re.Match[str]) -> list[str]:
    """Those of the flag's own command, which may have begun on an earlier line."""
    before = match.string[max(0, match.start() - _LONGEST_COMMAND) : match.start()]
    command = re.split(r"\n|[|;&] |\|", re.sub(r"\\\r?\n|\"[^\"\n]*\" |'[^'\n]*' ", " ", before + " "))[-1]
    return [word.rpartition("/")[2] for word in re.findall(r"[\w./-]+", command)]


def _runs(words: list[str], programs: str) -> bool:
    return any(all(word in words for word in program.split()) for program in programs.split(", ") if program)


def _secrets_in(value: str, flag: str, words: list[str], *, joined: bool) -> Iterator[Span]:
    is_second = "sshpass" in words[:-1]  # the port of the ssh that it runs
    if _runs(words, _PASSWORD_FLAGS.get(flag, "")) and not is_second and not re.fullmatch(r"[\d.]+:[\d:]+", value):
        yield 0, len(value), "password" if len(flag) == 2 and flag != "-b" else "secret"
    elif flag == "-p" and joined and _runs(words, _JOINED_PASSWORD):
        yield 0, len(value), "password"
    elif _runs(words, _ACCOUNT_FLAGS.get(flag, "")):
        if account := re.fullmatch(r"[^\s:%,]*[:%,](.+)|([\w-]{20,}):", value):
            yield *account.span(account.lastindex or 0), "password"
    elif flag in ("-b", "--cookie") and "curl" in words:
        yield from ((*cookie.span(1), "cookie") for cookie in re.finditer(r"=([^\s;]{12,})", value))
    elif flag in ("-p", "-P") and "mkdir" not in words and (looks_like_password(value) or looks_random(value)):
        # Whatever the program, this is a password if a user is named too, or if it could hardly be a port or a name.
        has_user = not {"-u", "-U", "--user", "--username", "login"}.isdisjoint(words)
        if (has_user or (not joined and value.lower() != value != value.upper())) and not re.search("[:=]", value):
            yield 0, len(value), "password"
