"""Files that are dropped on the app. They wait in the cache, which `cv forget` clears, only until they are imported."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from vault import files, paths
from vault.errors import CvError, UsageError

LARGEST_FILE = 16 * 1024**3


async def receive(request: Request) -> Response:
    """Streams one file of a batch to disk."""
    name = request.query_params.get("name", "")
    if "\0" in name or any(part in ("", ".", "..") for part in name.split("/")):
        raise UsageError("A file's name must be a path below the dropped folder.")
    declared = request.headers.get("content-length")
    if declared is None:
        raise HTTPException(411, "An upload must state its length.")
    if int(declared) > LARGEST_FILE:
        raise HTTPException(413, f"{name} is over {LARGEST_FILE >> 30} GiB. Give its path to `cv import` instead.")
    batch = _batch_folder(request.query_params.get("batch", ""))
    path = os.path.join(batch, name)
    try:
        files.make_folder(os.path.dirname(path))
        with open(path, "wb", opener=files.private) as file:
            async for chunk in request.stream():
                file.write(chunk)
    except BaseException:
        shutil.rmtree(batch, ignore_errors=True)
        raise
    return JSONResponse({})


@contextmanager
def taken(batch: str) -> Iterator[list[str]]:
    """The batch's files and folders. They are at the same paths each time, so a changed document updates its copy."""
    waiting, folder = _batch_folder(batch), paths.cache("uploads", "dropped")
    if not os.path.isdir(waiting):
        raise CvError("Those files are no longer here. Drop them again.")
    with files.Lock(paths.state("locks", "ui-import"), patience=float("inf")):
        shutil.rmtree(folder, ignore_errors=True)
        os.rename(waiting, folder)
        try:
            yield [os.path.join(folder, name) for name in sorted(os.listdir(folder))]
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def scratch_file() -> str:
    """A path for a download that is being made."""
    return paths.cache("uploads", f"download-{os.urandom(8).hex()}")


def clear() -> None:
    shutil.rmtree(paths.cache("uploads"), ignore_errors=True)


def _batch_folder(batch: str) -> str:
    if not re.fullmatch(r"[0-9a-f-]{8,40}", batch):
        raise UsageError("`batch` takes 8 to 40 hexadecimal digits.")
    return paths.cache("uploads", batch)
