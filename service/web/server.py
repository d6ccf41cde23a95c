"""The app's server: its addresses, and serving them until it is idle or told to stop."""

import asyncio
import errno
import multiprocessing
import os
import secrets
import shutil
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from zlib import crc32

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from service.web import app_window, instance, responses, safe_html, uploads
from service.web.calls import Call
from service.web.change_feed import Watcher
from service.web.guard import STATIC_PATH, Guard
from service.web.instance import HOST, USUAL_PORT, Server
from service.web.routes import ENDPOINTS
from vault import paths
from vault.errors import CvError

STATIC = Path(__file__).with_name("static")


def serve(port: int | None, idle_seconds: float, ready: Callable[[Server], None]) -> None:
    """The caller has claimed the instance. With `idle_seconds` 0 it never leaves by itself."""
    # Jobs are new Python processes, which must not import from a project's folder.
    os.environ["PYTHONSAFEPATH"] = "1"
    if home := os.environ.get("CV_HOME"):
        os.environ["CV_HOME"] = os.path.abspath(os.path.expanduser(home))
    os.chdir(os.sep)
    shutil.rmtree(paths.DOWNLOADS(), ignore_errors=True)  # those that nobody fetched
    # Uvicorn shuts down on these, then raises them again.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: None)
    with _listen(port) as listener:
        server = Server(listener.getsockname()[1], secrets.token_urlsafe(32))
        try:
            asyncio.run(_run(listener, server, idle_seconds, ready))
        finally:
            for job in multiprocessing.active_children():
                job.join()
            shutil.rmtree(paths.DOWNLOADS(), ignore_errors=True)


def _listen(port: int | None) -> socket.socket:
    try:
        listener = socket.create_server((HOST, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return _listen(0)
        cause = os.strerror(error.errno or 0)
        raise CvError(f"Port {port or USUAL_PORT} cannot be used: {cause}. Choose another with --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # else a body waits 40 ms behind its headers
    return listener


async def _run(listener: socket.socket, server: Server, idle_seconds: float, ready: Callable[[Server], None]) -> None:
    watcher, installation = Watcher(), paths.installation()
    app = _application(server, watcher)
    config = uvicorn.Config(
        app,
        http="h11",
        ws="none",
        lifespan="off",
        log_level="error",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=60,
        timeout_graceful_shutdown=5,
    )
    http = uvicorn.Server(config)
    serving, watching = asyncio.create_task(http.serve([listener])), asyncio.create_task(watcher.run())
    while not (http.started or serving.done()):
        await asyncio.sleep(0.005)
    instance.PROCESS.announce(server.port, server.token)
    ready(server)
    await responses.in_lane(safe_html.warm_up)
    while not (http.should_exit or serving.done()):
        await asyncio.sleep(0.2)
        is_outdated = paths.installation() != installation  # the next `cv ui` starts the new one
        if not multiprocessing.active_children() and (is_outdated or 0 < idle_seconds < app.idle_seconds()):
            http.should_exit = True
    instance.PROCESS.withdraw()
    watching.cancel()
    watcher.close()
    with suppress(asyncio.CancelledError):
        await serving


def _application(server: Server, watcher: Watcher) -> Guard:
    async def page(_: Request) -> Response:
        return HTMLResponse((STATIC / "index.html").read_text().replace(STATIC_PATH, f"{STATIC_PATH}{_edition()}/"))

    async def sign_in(request: Request) -> Response:
        ticket = request.headers.get("x-ticket", "")
        if not (request.client and app_window.sign_in(ticket, request.client.port, server.port)):
            raise HTTPException(401, "This address has been used, or is too old. Run `cv ui` again.")
        return JSONResponse({"token": server.token})

    async def changes(request: Request) -> Response:
        return JSONResponse(await watcher.after(Call(dict(request.query_params)).number("after")))

    async def ping(_: Request) -> Response:
        return JSONResponse({})

    routes = [
        Route("/", page),
        Mount(STATIC_PATH + "{edition}", StaticFiles(directory=STATIC)),
        Route("/sign-in", sign_in, methods=["POST"]),
        Route("/app/changes", changes),
        Route("/app/ping", ping),
        Route("/app/rejoin", responses.rejoin, methods=["POST"]),
        Route("/app/upload", uploads.receive, methods=["PUT"]),
        *(Route(each.path, partial(responses.respond, each), methods=[each.method]) for each in ENDPOINTS),
    ]
    handlers = dict.fromkeys((HTTPException, CvError, OSError, ClientDisconnect), responses.refusal)
    return Guard(Starlette(routes=routes, exception_handlers=handlers), server)


def _edition() -> int:
    """Changes with any static file. It is part of their addresses, so a browser can keep them without asking again."""
    return crc32(str([(path, path.stat().st_ctime_ns) for path in sorted(STATIC.rglob("*"))]).encode())
