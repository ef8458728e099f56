"""Content hashes, which name photos in tables and caches."""

import hashlib


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
