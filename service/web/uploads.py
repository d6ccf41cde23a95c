"""Files that are dropped on the app, on their way to the job that imports them.

They are not yet masked, so they wait in a file with no name, which even a kill cannot leave behind.
"""

import asyncio
import os
import tempfile
import warnings
import zipfile
from multiprocessing.connection import Connection

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from vault import files, paths
from vault.errors import CvError, UsageError

LARGEST_FILE = 16 * 1024**3
PATIENCE_SECONDS = 600  # for the next file of a batch, whose window may have been closed
_LONGEST_NAME = 4096


class _Batch:
    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile(dir=files.make_folder(paths.cache()))  # noqa: SIM115
        self.archive = zipfile.ZipFile(self.file, "w")
        self.turn = asyncio.Lock()
        self.expiry: asyncio.TimerHandle | None = None


_batches: dict[str, _Batch] = {}


async def receive(request: Request) -> Response:
    """Streams one file into its batch."""
    key, name = (request.query_params.get(field, "") for field in ("batch", "name"))
    if "\0" in name or len(name) > _LONGEST_NAME or any(part in ("", ".", "..") for part in name.split("/")):
        raise UsageError("A file's name must be a path below the dropped folder.")
    declared = request.headers.get("content-length")
    if declared is None:
        raise HTTPException(411, "An upload must state its length.")
    if int(declared) > LARGEST_FILE:
        raise HTTPException(413, f"{name} is over {LARGEST_FILE >> 30} GiB. Give its path to `cv import` instead.")
    batch = _batches[key] = _batches.get(key) or _Batch()
    async with batch.turn:
        if batch.expiry:
            batch.expiry.cancel()
        try:
            with warnings.catch_warnings(action="ignore"):  # two files may have one name
                member = batch.archive.open(name, "w", force_zip64=True)
            with member:
                async for chunk in request.stream():
                    member.write(chunk)
        except BaseException:
            _batches.pop(key, None)
            raise
        batch.expiry = asyncio.get_running_loop().call_later(PATIENCE_SECONDS, _batches.pop, key, None)
    return JSONResponse({})


async def take(key: str) -> Connection:
    """The batch, as a ZIP archive. A `Connection` is how a file descriptor reaches a job's process."""
    if not (batch := _batches.pop(key, None)):
        raise CvError("Those files are no longer here. Drop them again.")
    async with batch.turn:
        with batch.file:
            batch.archive.close()
            return Connection(os.dup(batch.file.fileno()))
