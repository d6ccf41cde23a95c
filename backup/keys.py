"""The private key's two homes: the OS keyring, and the recovery code that the user keeps."""

from __future__ import annotations

import base64
import re
from hashlib import sha256
from typing import TYPE_CHECKING

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from backup.sealing import key_id_of
from vault.errors import CvError

if TYPE_CHECKING:
    from keyring.backend import KeyringBackend

KEYRING_SERVICE = "contextvault-backup"
_SAFE_BACKENDS = {f"keyring.backends.{name}" for name in ("SecretService", "macOS", "libsecret", "kwallet")}
_NO_BACKENDS = {"keyring.backends.fail", "keyring.backends.null"}

_BASE32, _CROCKFORD = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_CODE_LENGTH = 56
_CHECKSUM_BYTES = 3


def recovery_code(key: X25519PrivateKey) -> str:
    secret = key.private_bytes_raw()
    code = base64.b32encode(secret + _checksum(secret)).decode().translate(str.maketrans(_BASE32, _CROCKFORD))
    return "-".join(code[start : start + 4] for start in range(0, _CODE_LENGTH, 4))


def from_recovery_code(typed: str) -> X25519PrivateKey:
    """Letter case, separators and the look-alikes O, I and L do not matter."""
    code = re.sub(r"[\W_]", "", typed).upper().translate(str.maketrans("OIL", "011"))
    if len(code) != _CODE_LENGTH:
        raise CvError(
            f"The recovery code is mistyped: it has {len(code)} letters and digits, not {_CODE_LENGTH}. "
            "Check it against your copy."
        )
    if set(code) <= set(_CROCKFORD):
        raw = base64.b32decode(code.translate(str.maketrans(_CROCKFORD, _BASE32)))
        secret = raw[:-_CHECKSUM_BYTES]
        if raw[-_CHECKSUM_BYTES:] == _checksum(secret):
            return X25519PrivateKey.from_private_bytes(secret)
    raise CvError("The recovery code is mistyped: its checksum does not match. Check it against your copy.")


def store(key: X25519PrivateKey) -> bool:
    """Returns False if this machine has no keyring."""
    code, name = recovery_code(key), key_id_of(key)
    try:
        if not (backend := _backend()):
            return False
        backend.set_password(KEYRING_SERVICE, name, code)
        if backend.get_password(KEYRING_SERVICE, name) != code:
            raise CvError("The keyring did not keep the key.")
    except Exception as error:  # backends let their D-Bus and Keychain errors through
        raise CvError(f"{_explain(error)} Add --no-keyring to work from the recovery code alone.") from None
    return True


def fetch(key_ids: list[str]) -> X25519PrivateKey:
    """The first of these keys that the keyring holds."""
    try:
        if not (backend := _backend()):
            raise CvError("This machine has no keyring.")
        code = next(filter(None, (backend.get_password(KEYRING_SERVICE, name) for name in key_ids)), None)
    except Exception as error:
        raise CvError(_explain(error)) from None
    if not code:
        raise CvError("The keyring does not hold this backup's key.")
    return from_recovery_code(code)


def _backend() -> KeyringBackend | None:
    import keyring

    chosen = keyring.get_keyring()
    # A chain would fall through to a plaintext backend when the first one fails.
    backends: list[KeyringBackend] = getattr(chosen, "backends", [chosen])
    for backend in backends:
        if type(backend).__module__ in _SAFE_BACKENDS:
            return backend
    for backend in backends:
        if (module := type(backend).__module__) not in _NO_BACKENDS:
            raise CvError(
                f"The keyring backend {module}.{type(backend).__name__} may keep secrets in plain text, "
                "so cv refuses it: only Secret Service, KWallet and Keychain will do."
            )
    return None


def _explain(error: Exception) -> str:
    from keyring.errors import KeyringLocked

    if isinstance(error, KeyringLocked):
        return "The keyring is locked: unlock it and try again."
    return str(error) if isinstance(error, CvError) else f"The keyring failed ({error})."


def _checksum(secret: bytes) -> bytes:
    return sha256(secret).digest()[:_CHECKSUM_BYTES]
