"""Running an endpoint, and turning its result or failure into a response."""

import asyncio
import json
import multiprocessing
import os
import signal
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import asdict
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, ClassVar, NamedTuple, TypeVar

from starlette.background import BackgroundTask
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response, StreamingResponse

from service.operations.grants import Client, NotGrantedError
from service.web import uploads
from service.web.calls import Call, Download, Endpoint
from vault.errors import BusyError, CvError, UsageError, for_a_client

LARGEST_BODY = 16 * 1024**2
MOST_JOBS = 4
_STATUSES = {NotGrantedError: 403, UsageError: 400, BusyError: 503, CvError: 422, Exception: 500}

Result = TypeVar("Result")
# One thread: SQLite and `stat` give up the interpreter's lock at each step, and would wait for it behind any other.
_lane = ThreadPoolExecutor(1)
_job_slots = asyncio.Semaphore(MOST_JOBS)


class Answer(NamedTuple):
    status: int
    body: str | Download


class _LastingJob:
    """A job whose steps are kept, so that any window can follow it."""

    latest: "ClassVar[_LastingJob | None]" = None  # until a window has been given its answer

    def __init__(self, steps: AsyncIterator[str | Answer]) -> None:
        if _LastingJob.latest and not _LastingJob.latest._task.done():
            raise BusyError("An import is still running. Try again when it has finished.")
        self._step: str | Answer = "Starting"
        self._changed = asyncio.Event()
        self._task: asyncio.Future[None] = asyncio.ensure_future(self._keep(steps))
        _LastingJob.latest = self

    async def _keep(self, steps: AsyncIterator[str | Answer]) -> None:
        try:
            async for self._step in steps:
                self._announce()
        except OSError as error:  # its process could not start
            self._step = _answer_to_failure(error)
            self._announce()

    def _announce(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def steps(self) -> AsyncIterator[str | Answer]:
        while isinstance(step := self._step, str):
            changed = self._changed
            yield step
            await changed.wait()
        if _LastingJob.latest is self:
            _LastingJob.latest = None
        yield step


async def rejoin(_: Request) -> Response:
    """Follows the lasting job. Its result is null if there is none."""
    return _streamed(job.steps()) if (job := _LastingJob.latest) else Response('{"result": null}\n')


async def in_lane(work: Callable[[], Result]) -> Result:
    return await asyncio.get_running_loop().run_in_executor(_lane, work)


async def respond(endpoint: Endpoint, request: Request) -> Response:
    values, client = await values_of(request), request.scope.get("client_of_api")
    if endpoint.takes_uploads:
        values["batch"] = await uploads.take(Call(values).required("batch"))
    if endpoint.runs_as == "lasting":
        return _streamed(_LastingJob(_job(endpoint, values, client)).steps())
    if endpoint.runs_as in ("streamed", "cancellable"):
        return _streamed(_job(endpoint, values, client))
    if endpoint.runs_as == "job":
        (answer,) = [step async for step in _job(endpoint, values, client) if isinstance(step, Answer)]
        return _response(answer)
    work = asyncio.ensure_future(in_lane(partial(answer_to, endpoint, Call(values, client))))
    if endpoint.method == "GET":  # a search that the next keystroke replaced need not start
        left = asyncio.ensure_future(request.receive())
        await asyncio.wait([work, left], return_when=asyncio.FIRST_COMPLETED)
        left.cancel()
        if work.cancel():
            return Response(status_code=499)
    return _response(await work)


async def values_of(request: Request) -> dict[str, Any]:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > LARGEST_BODY:
            raise HTTPException(413, f"A request may hold up to {LARGEST_BODY >> 20} MiB.")
    try:
        return {**request.query_params, **json.loads(body or "{}")}
    except (ValueError, TypeError, RecursionError):
        raise HTTPException(400, "The body must be one JSON object.") from None


def answer_to(endpoint: Endpoint, call: Call) -> Answer:
    try:
        with closing(call):
            result = endpoint.answer(call)
            return Answer(200, result if isinstance(result, Download) else json.dumps(result, default=_plain))
    except Exception as error:
        return _answer_to_failure(error)


async def refusal(_: Request, error: Exception) -> Response:
    """Answers a failure outside any endpoint, as one inside is answered."""
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    return Response(status_code=400) if isinstance(error, ClientDisconnect) else _response(_answer_to_failure(error))


def _answer_to_failure(error: Exception) -> Answer:
    return _failure(next(status for kind, status in _STATUSES.items() if isinstance(error, kind)), for_a_client(error))


def _plain(value: Any) -> object:
    return value.as_json() if hasattr(value, "as_json") else asdict(value)


def _failure(status: int, reason: str) -> Answer:
    return Answer(status, json.dumps({"error": reason}))


def _response(answer: Answer) -> Response:
    if isinstance(answer.body, str):
        return Response(answer.body, answer.status, media_type="application/json")
    file = open(answer.body.path, "rb")  # noqa: SIM115
    os.unlink(answer.body.path)  # now, so that nothing is left if the download is broken off
    return StreamingResponse(
        iter(partial(file.read, 1024**2), b""),
        headers={"Content-Disposition": f'attachment; filename="{answer.body.name}"'},
        media_type="application/octet-stream",
        background=BackgroundTask(file.close),
    )


async def _job(endpoint: Endpoint, values: dict[str, Any], client: Client | None) -> AsyncIterator[str | Answer]:
    """Its progress, then its answer. Unless it is cancellable, it runs to its end even if the caller leaves."""
    context = multiprocessing.get_context("spawn")
    async with _job_slots:
        reader, writer = context.Pipe(duplex=False)
        with reader:
            with writer:
                process = context.Process(target=_work, args=(endpoint, values, client, writer))
                await asyncio.to_thread(process.start)
            step: str | Answer = ""
            while not isinstance(step, Answer):
                try:
                    step = await asyncio.to_thread(reader.recv)
                except EOFError:
                    step = _failure(500, "The work was ended before it finished. Try again.")
                except asyncio.CancelledError:
                    if endpoint.runs_as == "cancellable":
                        process.terminate()
                    raise
                yield step


def _work(endpoint: Endpoint, values: dict[str, Any], client: Client | None, writer: Connection) -> None:
    def send(step: str | Answer) -> None:
        with suppress(BrokenPipeError):
            writer.send(step)

    if endpoint.runs_as == "cancellable":
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it can undo what it began
    with suppress(KeyboardInterrupt):
        send(answer_to(endpoint, Call(values, client, send)))


def _streamed(steps: AsyncIterator[str | Answer]) -> Response:
    return StreamingResponse(_lines(steps), media_type="application/x-ndjson")


async def _lines(steps: AsyncIterator[str | Answer]) -> AsyncIterator[str]:
    async for step in steps:
        if isinstance(step, str):
            yield json.dumps({"progress": step}) + "\n"
        else:
            yield f'{{"result": {step.body}}}\n' if step.status == 200 else f"{step.body}\n"
