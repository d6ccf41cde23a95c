"""Who may ask what. Every request passes here first.

Credentials travel in a header and never in a cookie, which a browser would also send to every other loopback port.
"""

import secrets
import time

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.web import clients
from service.web.instance import HOST, Server
from vault.errors import CvError

CLIENTS_PATH = "/api/"
OPEN_PATHS = ("/", "/sign-in")
STATIC_PATH = "/static/"
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types rendered"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}


class Guard:
    def __init__(self, app: ASGIApp, server: Server) -> None:
        self._app = app
        self._token = server.token.encode()
        self._hosts = (f"{HOST}:{server.port}", f"localhost:{server.port}")
        self._visits = 0
        self._last_seen = time.monotonic()

    def idle_seconds(self) -> float:
        """How long it is since anyone with a token used the server."""
        return 0 if self._visits else time.monotonic() - self._last_seen

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_static = scope["path"].startswith(STATIC_PATH)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                is_kept = is_static and message["status"] == 200
                caching = {"Cache-Control": "max-age=31536000, immutable" if is_kept else "no-store"}
                MutableHeaders(scope=message).update(HEADERS | caching)
            await send(message)

        is_open = is_static or scope["path"] in OPEN_PATHS
        headers = Headers(scope=scope)
        if refusal := self._foreign(headers) or (None if is_open else self._unauthorised(scope, headers)):
            status, reason = refusal
            challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else None
            await JSONResponse({"error": reason}, status, challenge)(scope, receive, send_with_headers)
        elif is_open:
            await self._app(scope, receive, send_with_headers)
        else:
            self._visits += 1
            try:
                await self._app(scope, receive, send_with_headers)
            finally:
                self._visits -= 1
                self._last_seen = time.monotonic()

    def _foreign(self, headers: Headers) -> tuple[int, str] | None:
        host = headers.get("host", "").lower()
        if host not in self._hosts:
            return 403, f"This server answers only as {self._hosts[0]}."
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return 403, "This server takes no requests from other sites."
        return None

    def _unauthorised(self, scope: Scope, headers: Headers) -> tuple[int, str] | None:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            return 401, "Send a token, as `Authorization: Bearer TOKEN`. `cv ui --add-client NAME` makes one."
        for_clients = scope["path"].startswith(CLIENTS_PATH)
        if secrets.compare_digest(token.encode(), self._token):
            return (403, "Use a client's token here. `cv ui --add-client NAME` makes one.") if for_clients else None
        try:
            scope["client_of_api"] = client = clients.holder_of(token.strip())
        except (CvError, OSError):
            return 500, "The list of clients cannot be read. `cv ui --add-client NAME` tells why."
        if not client:
            return 401, "This token is not known. Run `cv ui` for the app, or `cv ui --add-client NAME` for a tool."
        return None if for_clients else (403, f"A client's token works only under {CLIENTS_PATH}.")
