"""One JSON request to a model's server, tried again where that can help."""

import ipaddress
import random
import re
import time
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

import httpx2

from vault.llm.model import ModelError, TooMuchError
from vault.settings import settings
from vault.store.sanitizer import clean_text
from vault.text.lines import clip

ATTEMPTS = 4
CONNECT_SECONDS, LONGEST_WAIT = 10, 60
_PASSING = (408, 409, 429, 500, 502, 503, 504, 529)
# These share status 400 or 429 with other faults, and only the body tells them apart.
_SPENT = re.compile(
    r"insufficient_quota|credit.balance|(?:spend|usage)_limit|API usage limits|PerDay|per.day", re.IGNORECASE
)
_TOO_LONG = re.compile(
    r"context.(?:length|window|size)|prompt is too long|exceeds the maximum number of tokens|Request too l"
)
_RETRY_DELAY = re.compile(r'"retryDelay":\s*"([\d.]+)s"')  # Gemini's, in place of the header


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@dataclass(repr=False)  # it holds the key
class ModelServer:
    """`mends` says what to do about a status, and `unreachable` about no connection. `secret` is never shown."""

    url: str
    headers: dict[str, str]
    mends: dict[int, str]
    unreachable: str
    secret: str = ""

    @cached_property
    def _client(self) -> httpx2.Client:
        seconds = settings().models.timeout_seconds
        timeout = httpx2.Timeout(seconds, connect=min(seconds, CONNECT_SECONDS))
        # A proxy in the environment must not carry off what is meant for this machine.
        return httpx2.Client(headers=self.headers, timeout=timeout, trust_env=not is_loopback(self.url))

    def post(self, path: str, body: dict[str, Any]) -> dict[str, Any]:
        attempt = 1
        while True:
            response = self._send(path, body)
            reply = _as_object(response)
            error = reply.get("error")
            if response.is_success and not error:
                if not reply:
                    raise ModelError(f"What {self.url} sent is not valid JSON. Check the address.")
                return reply
            details = error if isinstance(error, dict) else {"message": error or response.text}
            code = details.get("code")  # OpenRouter reports a late failure inside a 200
            status = code if response.is_success and isinstance(code, int) else response.status_code
            wait = _wait(response, attempt)
            spent = status == 402 or (status in (400, 429) and bool(_SPENT.search(response.text)))
            too_long = status == 413 or (status in (400, 429) and bool(_TOO_LONG.search(response.text)))
            if spent or too_long or status not in _PASSING or attempt == ATTEMPTS or wait > LONGEST_WAIT:
                said = f"It answered {status}: {self._shown(details.get('message')).rstrip('.')}."
                if spent:
                    raise ModelError(f"{said} The key's credit or quota is used up: see the provider's billing page.")
                if too_long:
                    raise TooMuchError(f"{said} Name a model with a larger context.")
                mend = self.mends.get(status, "Try again later." if status in _PASSING else "")
                raise ModelError(f"{said} {mend}".strip())
            time.sleep(wait)
            attempt += 1

    def _send(self, path: str, body: dict[str, Any]) -> httpx2.Response:
        """A call that timed out may still be billed, so it is not repeated."""
        try:
            return self._client.post(self.url + path, json=body)
        except (httpx2.ReadTimeout, httpx2.WriteTimeout):
            seconds = settings().models.timeout_seconds
            raise ModelError(f"It gave no answer in {seconds:g} s. Raise models.timeout_seconds to wait.") from None
        except (httpx2.HTTPError, httpx2.InvalidURL, ImportError, ValueError) as error:  # the last two: a bad proxy
            raise ModelError(f"{self.url} could not be reached ({self._shown(error)}). {self.unreachable}") from None

    def _shown(self, message: object) -> str:
        text = str(message).replace(self.secret, "[key]") if self.secret else str(message)
        return clip(clean_text(text), 300)


def _as_object(response: httpx2.Response) -> dict[str, Any]:
    try:
        value = response.json()
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _wait(response: httpx2.Response, attempt: int) -> float:
    asked = response.headers.get("retry-after") or next(iter(_RETRY_DELAY.findall(response.text)), "")
    return float(asked) if re.fullmatch(r"\d+(\.\d+)?", asked) else 2**attempt * random.uniform(0.25, 0.5)
