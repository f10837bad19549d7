"""The shared key, and the key of one session."""

import hmac
from pathlib import Path

from foodsat_shared.errors import FoodsatError
from foodsat_shared.files import read_bytes

# Anyone who hears one packet can try keys at leisure, so a password will not do.
LEAST_KEY_LETTERS = 32
MAX_KEY_FILE_BYTES = 4096
MAKE_KEY = "openssl rand -hex 32 > link.key"


def read_key(path: Path | None) -> bytes | None:
    if path is None:
        return None
    key = read_bytes(path, MAX_KEY_FILE_BYTES).removeprefix(b"\xef\xbb\xbf").strip()
    if len(key) < LEAST_KEY_LETTERS:
        raise FoodsatError(
            f"{path}: it has {len(key)} characters, and a key needs {LEAST_KEY_LETTERS}. "
            f"Make one with: {MAKE_KEY}"
        )
    return key


def session_key(key: bytes | None, nonce: bytes, challenge: bytes) -> bytes | None:
    return key and hmac.digest(key, b"foodsat link" + nonce + challenge, "sha256")
