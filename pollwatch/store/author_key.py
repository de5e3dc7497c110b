"""The secret under which author ids are hashed. It is kept out of the store's file."""

import hashlib
import os
import secrets

from pollwatch.store.db import Store

KEY_NAME = "author.key"
KEY_VARIABLE = "POLLWATCH_AUTHOR_KEY"


def author_key(store: Store) -> bytes:
    """From the environment, where several workers must agree, or else made once for the race."""
    return key_from(os.environ.get(KEY_VARIABLE) or _stored_secret(store))


def key_from(secret: str) -> bytes:
    return hashlib.blake2b(secret.strip().encode(), digest_size=16).digest()


def _stored_secret(store: Store) -> str:
    path = store.folder / KEY_NAME
    with store.lock:
        if not path.exists():
            draft = path.with_suffix(".new")
            draft.touch(mode=0o600)
            draft.write_text(secrets.token_hex(16), encoding="ascii")
            draft.replace(path)
    return path.read_text(encoding="ascii")
