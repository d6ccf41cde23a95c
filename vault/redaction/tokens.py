"""Secrets known by their own shape: vendors' tokens, JWTs and private keys.

The list covers the vendors in gitleaks' default rules. Lengths are mostly open-ended, since vendors lengthen tokens.
"""

import re
from collections.abc import Iterator

from vault.redaction.spans import Span, looks_generated, looks_random, positions, word_set, words_in

_ALNUM, _URL64, _HEX = "[A-Za-z0-9]", "[A-Za-z0-9_-]", "[a-f0-9]"
_BASE64 = "[A-Za-z0-9+/=]"

# Kind, the prefixes, and what follows them. An earlier rule names a token that two rules match.
RULES = [
    ("github-token", "ghp_ gho_ ghu_ ghs_ ghr_", f"{_ALNUM}{{30,}}"),
    ("github-token", "github_pat_", "[A-Za-z0-9_]{30,}"),
    (
        "gitlab-token",
        "glpat- gldt- glrt- glptt- glcbt- gloas- glffct- glft- glimt- glagent- glsoat- GR1348941",
        rf"{_URL64}{{20,}}(?:\.\w+)*",
    ),
    ("anthropic-key", "sk-ant-", f"{_URL64}{{20,}}"),
    ("api-key", "sk-proj- sk-svcacct- sk-admin- sk-or-", f"{_URL64}{{20,}}"),
    ("api-key", "sk-", f"{_URL64}{{0,24}}?{_ALNUM}{{20}}{_URL64}*"),
    (
        "api-key",
        "gsk_ xai- pplx- r8_ csk- tvly- nvapi- lsv2_pt_ lsv2_sk_ pcsk_",
        f"{_URL64}{{0,12}}?{_ALNUM}{{20}}{_URL64}*",
    ),
    ("aws-key", "AKIA ASIA ABIA ACCA", "[A-Z0-9]{16}(?![A-Za-z0-9])"),
    ("aws-key", "A3T", "[A-Z0-9]{17}(?![A-Za-z0-9])"),
    ("aws-key", "ABSK bedrock-api-key-", f"{_BASE64}{{28,}}"),
    ("azure-secret", "Q~", r"(?<=[\w~.]{3}\dQ~)[\w~.-]{31,}"),
    ("google-key", "AIza", f"{_URL64}{{35,}}"),
    ("google-token", "ya29. GOCSPX- 1//0", rf"{_URL64}{{20,}}(?:\.{_URL64}+)*"),
    ("slack-token", "xoxa- xoxb- xoxc- xoxe- xoxo- xoxp- xoxr- xoxs- xapp-", r"(?=[A-Za-z]{0,12}\d)[A-Za-z0-9-]{15,}"),
    (
        "webhook",
        "hooks.slack.com/services/ hooks.slack.com/workflows/ hooks.slack.com/triggers/ .webhook.office.com/webhookb2/ "
        "discord.com/api/webhooks/ discordapp.com/api/webhooks/",
        r"[\w/@+-]{30,}",
    ),
    ("stripe-key", "sk_live_ sk_test_ rk_live_ rk_test_ sk_prod_ rk_prod_ whsec_", f"{_ALNUM}{{16,}}"),
    ("npm-token", "npm_", f"{_ALNUM}{{36,}}"),
    ("pypi-token", "pypi-AgE", f"{_URL64}{{40,}}"),
    ("huggingface-token", "hf_ api_org_", f"{_ALNUM}{{34,}}"),
    ("docker-token", "dckr_pat_ dckr_oat_", f"{_URL64}{{20,}}"),
    ("sendgrid-key", "SG.", rf"{_URL64}{{20,24}}\.{_URL64}{{39,}}"),
    ("twilio-key", "SK", "[a-fA-F0-9]{32}(?![A-Za-z0-9])"),
    ("shopify-token", "shpat_ shpca_ shppa_ shpss_", "[a-fA-F0-9]{32,}"),
    ("digitalocean-token", "dop_v1_ doo_v1_ dor_v1_", f"{_HEX}{{64}}"),
    ("databricks-token", "dapi", f"{_HEX}{{32}}"),
    ("vault-token", "hvs. hvb.", f"{_URL64}{{24,}}"),
    ("vault-token", "s.", f"(?=[a-z0-9]{{0,23}}[A-Z])(?=[A-Za-z]{{0,23}}[0-9]){_ALNUM}{{24}}(?![\\w(])"),
    (
        "service-token",
        "lin_api_ ntn_ sbp_ glsa_ pul- rubygems_ dp.pt. dp.st. dp.sa. dp.ct. p8e- AKCp cmVmd CLOJARS_ EZAK EZTK ico- "
        "pnu_ rdme_ xkeysib- xsmtpsib- shippo_live_ shippo_test_ s-s4t2ud- s-s4t2af- squ_ sqp_ sqa_ nfp_ rnd_ bkua_",
        f"{_ALNUM}{{28,}}{_URL64}*",
    ),
    (
        "service-token",
        "sb_secret_ tskey- PMAK- ATATT3 ATCTT3 ATBB figd_ duffel_test_ duffel_live_ fo1_ fio-u- HRKU- sha256~ tk-us- "
        "dnkey- sgp_ NRAK- NRII- NRAA- AQVN CFPAT- CCIPAT_ sntryu_ access-sandbox- access-development- "
        "access-production- EAAB EAAC EAAG EAAM",
        "[A-Za-z0-9_=+-]{24,}",
    ),
    ("service-token", "pscale_tkn_ pscale_pw_ pscale_oauth_ tfp_ dt0c01. dt0s01. .atlasv1.", r"[\w=.-]{32,}(?<!\.)"),
    ("service-token", "ops_eyJ glc_ eyJrIjoi fm1a_ fm1r_ fm2_ sntrys_", r"[\w+/=]{32,}"),
    ("service-token", "sm_aat_ sm_pat_ sm_sat_ LTAI NRJS-", f"{_ALNUM}{{16,}}"),
    ("service-token", "sq0atp- sq0csp- EAAA", f"{_URL64}{{22,}}"),
    ("cookie", "_gitlab_session= JSESSIONID= PHPSESSID=", f"{_ALNUM}{{24,}}"),
    ("service-token", "FLWSECK_TEST FLWSECK-", f"{_URL64}{{12,}}"),
    ("service-token", "sl. t1. ZXlK " + "A" * 21, r"(?!A{8})[\w%=.-]{80,}(?<!\.)"),  # Dropbox, Yandex, a JWT, X
    ("service-token", "sc_ ext_ scauth_ authress_", r"\w{5,30}\.\w{4,6}\.acc[_-][\w-]{10,32}\.[\w+/=-]{30,}"),
    ("service-token", "pat. sat.", rf"{_URL64}{{22}}\.{_ALNUM}{{24}}\.{_ALNUM}{{20}}"),  # Harness
    ("service-token", "pat", rf"{_ALNUM}{{14}}\.{_HEX}{{64}}"),  # Airtable
    ("service-token", "A3-", "[A-Z0-9]{6}(?:-[A-Z0-9]{5,11}){4,5}"),  # 1Password
    ("service-token", "API-", "[A-Z0-9]{26,}"),  # Octopus Deploy
    ("service-token", "4b1d", f"(?=[a-z0-9]{{0,37}}[A-Z]){_ALNUM}{{38}}"),  # ClickHouse
    ("service-token", "v1.0-", f"{_HEX}{{24}}-{_HEX}{{100,}}"),  # Cloudflare
    ("service-token", "key-", f"{_HEX}{{32}}(?![A-Za-z0-9])(?<![_-].{{36}})"),  # Mailgun
    ("service-token", "-us", rf"(?<={_HEX}{{32}}-us)\d\d?"),  # Mailchimp
    ("service-token", "_mmk", rf"(?<={_ALNUM}{{6}}_{_ALNUM}{{29}}_mmk)"),  # MaxMind
    ("telegram-token", ":AA", rf"(?<=\d{{8}}:AA){_URL64}{{32,}}"),
    ("age-key", "AGE-SECRET-KEY-1", "[A-Z0-9]{50,}"),
    ("jwt", "eyJ", rf"{_URL64}{{8,4096}}+\.{_URL64}*+(?:\.{_URL64}*+){{1,3}}(?<!\.)"),
]
_BY_PREFIX = [(prefix, kind, rest) for kind, prefixes, rest in RULES for prefix in prefixes.split()]
# These marks stand inside or at the end of a token, which starts where its word does.
_INNER_MARKS = ("Q~", ".atlasv1.", "-us", "_mmk", ":AA")
# Their tokens have no shape of their own, and count when they are assigned to the vendor's name.
_VENDORS = word_set(
    """adafruit adobe airtable algolia alibaba asana atlassian beamer bintray bitbucket bittrex cloudflare codecov
    cohere coinbase confluence confluent contentful contribsys datadog discord droneci dropbox etsy facebook fastly
    finicity finnhub flickr freshbooks gitter gocardless heroku hubspot intercom jfrog artifactory jira kraken kucoin
    launchdarkly linear linkedin lob looker mailchimp mailgun mapbox mattermost meraki messagebird netlify newrelic
    nytimes okta plaid privateai rapidapi sendbird sentry snyk sonar sourcegraph squarespace sumo sumologic telegram
    travis twilio twitch twitter typeform xray yandex zendesk"""
)
_ASSIGNED_TO = r"""([A-Za-z][\w.-]{2,50}+)["']? ?(?:[:=(]|=>|:=) ?["']?\Z"""
_NOT_A_TOKEN = {"id", "sid", "sha", "commit", "hash", "release", "version", "url", "trace", "zone", "account", "org"}

# Every token lies in a long run of these characters, which prose seldom has.
_RUN = b"x" * 20
_IN_RUN = bytes(ord("x" if chr(byte).isalnum() or chr(byte) in "_-./:=+~" else " ") for byte in range(256))
# Most long runs are paths or names, which have no digit or capital where a token has.
_TOKEN_SIGNS = re.compile(r"[\dA-Z](?:(?<=\d)|[A-Z])|[_-][A-Za-z]{16}")
# Shorter prefixes also occur inside words and base 64, so they count only at the start of a word.
_DISTINCT_PREFIX_LENGTH = 6
_LONGEST_KEY = 16_000
_MARKER = r"-----(BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
# Lines of base 64 and what a listing puts between them. The pattern reads the same backwards.
_BODY = r"(?s)(?>(?:(?:(?!-----).){0,160}?[A-Za-z0-9+/=]{40,}+)+)"
_LAST_SHORT_LINE = r"(?>(?:\\[rn]|\s)+)[A-Za-z0-9+/=]++(?![^\s\\\"'])(?! \w)"


def vendor_tokens(text: str, cues: bytes) -> Iterator[Span]:
    runs = cues.translate(_IN_RUN) + b" "
    spans, start = [], runs.find(_RUN)
    while start >= 0:
        end = runs.find(b" ", start)
        run = text[start:end].rstrip(".")
        if not (run.isalpha() and run.islower()) and _TOKEN_SIGNS.search(run):
            spans.append((start, end))
        start = runs.find(_RUN, end)
    if not spans:
        return
    candidates = " ".join(text[start:end] for start, end in spans)
    for prefix, kind, rest in _BY_PREFIX:
        if prefix in candidates:
            for match in re.finditer(re.escape(prefix) + rest, text):
                if prefix in _INNER_MARKS:
                    yield _word_start(text, match.start()), match.end(), kind
                elif _is_token(match, prefix):
                    yield *match.span(), kind
    for start, end in spans:
        yield from _given_to_a_vendor(text, start, end)


def _word_start(text: str, position: int) -> int:
    word = re.search(r"(?:(?<!\\)[\w~.])*\Z", text[max(0, position - 40) : position], re.ASCII)
    return position - len(word[0]) if word else position


def _given_to_a_vendor(text: str, start: int, end: int) -> Iterator[Span]:
    if text[start - 1 : start] not in ('"', "'"):
        start = max(start, text.find("=", start, end - 16) + 1)
    before = text[max(0, start - 60) : start]
    if before.rstrip(" \"'").endswith(("=", ":", "(", ">")) and (name := re.search(_ASSIGNED_TO, before)):
        words = words_in(name[1])
        is_vendors = not _VENDORS.isdisjoint([*words, "".join(words[:2])])
        if is_vendors and _NOT_A_TOKEN.isdisjoint(words) and _is_drawn(text[start:end]):
            yield start, end, "service-token"


def _is_drawn(value: str) -> bool:
    """In lower case and with signs, a token differs from a name only by the digits strewn through it."""
    return looks_random(value) or (
        "/" not in value[:2] and "." not in value and len(re.findall(r"[a-z]\d+[a-z]", value)) > 2
    )


def _is_token(match: re.Match[str], prefix: str) -> bool:
    if len(prefix) >= _DISTINCT_PREFIX_LENGTH or prefix.startswith("gh"):
        return True
    before = match.string[max(0, match.start() - 3) : match.start()]
    # `\n` and `%20` end a word in JSON and in addresses.
    starts_word = not re.search(r"[A-Za-z0-9]\Z", before) or bool(re.search(r"(?:\\[nrt]|%\w\w)\Z", before))
    rest = match[0][len(prefix) :]
    return starts_word and (rest.isalnum() or looks_generated(rest, 0))


def private_keys(text: str, cues: bytes) -> Iterator[Span]:
    """In PEM armour, even with line numbers, JSON escapes, or one end cut off."""
    done = 0
    for position in positions(cues, b"private key"):
        marker = re.compile(_MARKER).search(text, max(done, position - 50), position + 30)
        if not marker:
            continue
        if marker[1] == "END":
            if body := re.match(_BODY, text[max(done, marker.start() - _LONGEST_KEY) : marker.start()][::-1]):
                yield marker.start() - body.end(), marker.end(), "private-key"
            done = marker.end()
        else:
            done = _end_of_key(text, marker.end())
            if done > marker.end():
                yield marker.start(), done, "private-key"


def _end_of_key(text: str, start: int) -> int:
    body = re.compile(_BODY).match(text, start)
    end = body.end() if body else start
    closing = re.compile(_MARKER).search(text, end, end + 300)
    if closing and closing[1] == "END":
        # Code that only names the two markers has no key between them.
        is_key = body or re.fullmatch(r"(?>(?:\\[rn]|\s)+)[A-Za-z0-9+/=\\\s]{8,}", text[start : closing.start()])
        return closing.end() if is_key else start
    last_line = re.compile(_LAST_SHORT_LINE).match(text, end) if body else None
    return last_line.end() if last_line else end
