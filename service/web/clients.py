"""The tokens of other local tools. Each only names its tool: what that may do is up to `cv grants`."""

import hashlib
import secrets

from service.operations import grants
from service.operations.grants import Client
from vault import files, paths
from vault.errors import CvError, UsageError

KIND = "api"


def add(name: str, *, replace: bool) -> str:
    """Returns its new token, which is kept only as a hash. One that replaces another takes over its grants."""
    if not Client(KIND, name).name:
        raise UsageError("Give the client a name, such as `editor`.")
    token = "cvc_" + secrets.token_urlsafe(32)
    with files.editing_json(paths.APP_CLIENTS(), {}) as hashes:
        if name in hashes and not replace:
            raise CvError(f"A tool is already called '{name}'. Choose another name, or remove that one first.")
        hashes[name] = _hash(token)
    return token


def remove(name: str) -> None:
    """Its grants and requests go too, so that a later client of that name starts with none."""
    with files.editing_json(paths.APP_CLIENTS(), {}) as hashes:
        if not hashes.pop(name, None):
            raise CvError(f"No client is called '{name}'. There are: {', '.join(hashes) or 'none'}.")
    grants.remove_all(Client(KIND, name))


def names() -> list[str]:
    return sorted(files.read_json(paths.APP_CLIENTS(), {}))


def holder_of(token: str) -> Client | None:
    hashes = files.read_json(paths.APP_CLIENTS(), {})
    return next((Client(KIND, name) for name, known in hashes.items() if known == _hash(token)), None)


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
