"""Native messaging: a frame is a 32-bit length, then JSON. Requests are checked, and answered in order."""

import importlib
import inspect
import json
import struct
from collections.abc import Callable
from typing import IO, Any

from vault.errors import BusyError, CvError, UsageError, for_a_client

LARGEST_REQUEST = 64 * 2**20
# A frame to the browser holds at most 1 MiB, and escaping can double a part.
PART_LENGTH = 500_000
LONGEST_FIELD = 4096  # but for `body`
_LENGTH = struct.Struct("=I")
# Each action is the function of its name in this module, whose parameters are the request's fields.
_ACTIONS = {
    "chat_capture": ("capture",),
    "briefs": ("brief", "claim"),
    "access": ("overview", "request_access"),
    "library": ("search", "read", "delete", "export", "summarise", "keep_summary"),
}


class ShapeError(CvError):
    """A site's endpoint gave something other than a chat. The extension then reads the page."""


def serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    def send(frame: dict[str, object]) -> None:
        encoded = json.dumps(frame).encode()
        replies.write(_LENGTH.pack(len(encoded)) + encoded)
        replies.flush()

    while len(head := requests.read(_LENGTH.size)) == _LENGTH.size:
        (length,) = _LENGTH.unpack(head)
        if length > LARGEST_REQUEST:
            raise SystemExit(f"A request is larger than {LARGEST_REQUEST // 2**20} MiB.")
        reply = json.dumps(_answer(requests.read(length), lambda text: send({"progress": text})))
        for start in range(0, len(reply), PART_LENGTH):
            send({"part": reply[start : start + PART_LENGTH], "more": start + PART_LENGTH < len(reply)})


def _answer(request: bytes, progress: Callable[[str], None]) -> dict[str, object]:
    """A capture that `failed` waits in the browser, and one that was `refused` does not."""
    try:
        action, fields = _checked(request)
        if "progress" in inspect.signature(action).parameters:
            fields["progress"] = progress
        return {"value": action(**fields)}
    except Exception as error:
        is_refusal = isinstance(error, CvError) and not isinstance(error, BusyError)
        kind = "shape" if isinstance(error, ShapeError) else "refused" if is_refusal else "failed"
        return {"error": for_a_client(error), "kind": kind}


def _checked(request: bytes) -> tuple[Callable[..., object], dict[str, Any]]:
    try:
        fields = json.loads(request)
        name = fields.pop("action")
        module = next(module for module, names in _ACTIONS.items() if name in names)
    except (ValueError, RecursionError, AttributeError, KeyError, TypeError, StopIteration):
        raise _malformed("it names no action") from None
    action = getattr(importlib.import_module(f"{__package__}.{module}"), name)
    parameters = inspect.signature(action).parameters
    for key, value in fields.items():
        if key not in parameters or type(value) is not parameters[key].annotation:
            raise _malformed(f"{key[:40]!r} is unknown or of the wrong type")
        if isinstance(value, str) and key != "body":
            if len(value) > LONGEST_FIELD:
                raise UsageError(f"The {key} is longer than {LONGEST_FIELD:,} characters.")
            fields[key] = value.encode(errors="replace").decode().replace("\0", "")
    for key, parameter in parameters.items():
        if key not in (*fields, "progress") and parameter.default is parameter.empty:
            raise _malformed(f"{key!r} is missing")
    return action, fields


def _malformed(cause: str) -> UsageError:
    return UsageError(f"cv does not understand the request: {cause}. Reload the extension, so that it matches cv.")
