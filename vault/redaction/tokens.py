"""Secrets known by their own shape: vendors' tokens and JWTs."""

from __future__ import annotations

import re

from vault.redaction.spans import looks_generated

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from vault.redaction.spans import Span

_ALNUM, _URL64, _HEX = "[A-Za-z0-9]", "[A-Za-z0-9_-]", "[a-f0-9]"

# Kind, the prefixes, and what follows them. An earlier rule names a token that two rules match.
RULES = [
    ("github-token", "ghp_ gho_ ghu_ ghs_ ghr_", f"{_ALNUM}{{30,}}"),
    ("github-token", "github_pat_", "[A-Za-z0-9_]{30,}"),
    ("gitlab-token", "glpat- gldt- glrt- glptt- glcbt- gloas-", rf"{_URL64}{{20,}}(?:\.\w+)*"),
    ("anthropic-key", "sk-ant-", f"{_URL64}{{20,}}"),
    ("api-key", "sk-proj- sk-svcacct- sk-admin- sk-or-", f"{_URL64}{{20,}}"),
    ("api-key", "sk-", f"{_URL64}{{0,24}}?{_ALNUM}{{20}}{_URL64}*"),
    (
        "api-key",
        "gsk_ xai- pplx- r8_ csk- tvly- nvapi- lsv2_pt_ lsv2_sk_ pcsk_",
        f"{_URL64}{{0,12}}?{_ALNUM}{{20}}{_URL64}*",
    ),
    ("aws-key", "AKIA ASIA ABIA ACCA", "[A-Z0-9]{16}(?![A-Za-z0-9])"),
    ("google-key", "AIza", f"{_URL64}{{35,}}"),
    ("google-token", "ya29. GOCSPX- 1//0", rf"{_URL64}{{20,}}(?:\.{_URL64}+)*"),
    ("slack-token", "xoxa- xoxb- xoxc- xoxe- xoxp- xoxr- xoxs- xapp-", r"\d[A-Za-z0-9-]{14,}"),
    ("webhook", "hooks.slack.com/services/ discord.com/api/webhooks/ discordapp.com/api/webhooks/", r"[\w/-]{30,}"),
    ("stripe-key", "sk_live_ sk_test_ rk_live_ rk_test_ whsec_", f"{_ALNUM}{{16,}}"),
    ("npm-token", "npm_", f"{_ALNUM}{{36,}}"),
    ("pypi-token", "pypi-AgE", f"{_URL64}{{40,}}"),
    ("huggingface-token", "hf_", f"{_ALNUM}{{34,}}"),
    ("docker-token", "dckr_pat_ dckr_oat_", f"{_URL64}{{20,}}"),
    ("sendgrid-key", "SG.", rf"{_URL64}{{20,24}}\.{_URL64}{{39,}}"),
    ("twilio-key", "SK", f"{_HEX}{{32}}(?![A-Za-z0-9])"),
    ("shopify-token", "shpat_ shpca_ shppa_ shpss_", "[a-fA-F0-9]{32,}"),
    ("digitalocean-token", "dop_v1_ doo_v1_ dor_v1_", f"{_HEX}{{64}}"),
    ("databricks-token", "dapi", f"{_HEX}{{32}}"),
    ("vault-token", "hvs. hvb.", f"{_URL64}{{24,}}"),
    ("service-token", "lin_api_ ntn_ sbp_ glsa_ pul- rubygems_ dp.pt. dp.st.", f"{_ALNUM}{{32,}}{_URL64}*"),
    (
        "service-token",
        "sb_secret_ sntrys_ sntryu_ tskey- PMAK- ATATT3 figd_ pscale_tkn_ pscale_pw_",
        "[A-Za-z0-9_=+-]{24,}",
    ),
    ("telegram-token", ":AA", rf"(?<=\d{{8}}:AA){_URL64}{{32,}}"),
    ("age-key", "AGE-SECRET-KEY-1", "[A-Z0-9]{50,}"),
    ("jwt", "eyJ", rf"{_URL64}{{8,4096}}+\.{_URL64}*+(?:\.{_URL64}*+){{1,3}}(?<!\.)"),
]
_BY_PREFIX = [(prefix, kind, rest) for kind, prefixes, rest in RULES for prefix in prefixes.split()]

# Every token lies in a long run of these characters, which prose seldom has.
_RUN = b"x" * 20
_IN_RUN = bytes(ord("x" if chr(byte).isalnum() or chr(byte) in "_-./:=+" else " ") for byte in range(256))
# Shorter prefixes also occur inside words and base 64, so they count only at the start of a word.
_DISTINCT_PREFIX_LENGTH = 6


def vendor_tokens(text: str, cues: bytes) -> Iterator[Span]:
    runs = cues.translate(_IN_RUN) + b" "
    spans, start = [], runs.find(_RUN)
    while start >= 0:
        end = runs.find(b" ", start)
        spans.append((start, end))
        start = runs.find(_RUN, end)
    if not spans:
        return
    candidates = " ".join(text[start:end] for start, end in spans)
    for prefix, kind, rest in _BY_PREFIX:
        if prefix in candidates:
            for match in re.finditer(re.escape(prefix) + rest, text):
                if _is_token(match, prefix):
                    yield *match.span(), kind


def _is_token(match: re.Match[str], prefix: str) -> bool:
    if len(prefix) >= _DISTINCT_PREFIX_LENGTH or prefix.startswith(("gh", ":")):
        return True
    before = match.string[max(0, match.start() - 3) : match.start()]
    # `\n` and `%20` end a word in JSON and in addresses.
    starts_word = not re.search(r"[A-Za-z0-9]\Z", before) or bool(re.search(r"(?:\\[nrt]|%\w\w)\Z", before))
    rest = match[0][len(prefix) :]
    return starts_word and (rest.isalnum() or looks_generated(rest, 0))
