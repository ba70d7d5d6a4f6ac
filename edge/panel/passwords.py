"""The panel's passwords: one for each role, stored as scrypt hashes in a JSON file in the unit's storage folder."""

import hashlib
import hmac
import json
import secrets
import unicodedata
from collections.abc import Mapping
from pathlib import Path

from edge.errors import PickglassError
from edge.files import replacing

FILE_NAME = "passwords.json"
ROLES = ("operator", "engineer")
MIN_LENGTH = 8
_FORMAT = 1
_COST = (2**14, 8, 5)  # scrypt's n, r and p: 16 MB for each try, which a board can spare


def hash_password(password: str) -> str:
    if len(password.strip()) < MIN_LENGTH:
        raise PickglassError("the password is too short", f"use at least {MIN_LENGTH} characters")
    return _hash(password, secrets.token_hex(16), *_COST)


def matches(password: str, stored: str) -> bool:
    _, n, r, p, salt, _ = stored.split("$")
    return hmac.compare_digest(_hash(password, salt, int(n), int(r), int(p)), stored)


def _hash(password: str, salt: str, n: int, r: int, p: int) -> str:
    # A phone's keyboard adds a space after a word, and composes accents in its own way.
    typed = unicodedata.normalize("NFKC", password.strip()).encode(errors="replace")
    key = hashlib.scrypt(typed, salt=salt.encode(), n=n, r=r, p=p, dklen=32)
    return f"scrypt${n}${r}${p}${salt}${key.hex()}"


def file_content(hashes: Mapping[str, str]) -> bytes:
    """The password file for these hashes by role."""
    return json.dumps({"format": _FORMAT, "hashes": dict(hashes)}, indent=2).encode()


def read_hashes(storage: Path) -> dict[str, str]:
    """By role. Only a missing file means that none is set: a damaged one must not open the panel."""
    path = storage / FILE_NAME
    try:
        stored = json.loads(path.read_bytes())["hashes"]
        hashes = {role: stored[role] for role in ROLES if role in stored}
        if not hashes or any(value.count("$") != 5 for value in hashes.values()):
            raise ValueError("it holds no usable hash")
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise PickglassError(f"cannot read {path} ({error})", "run `pickglass password engineer`") from error
    return hashes


def set_password(storage: Path, role: str, password: str) -> None:
    """The engineer's password also replaces a damaged file."""
    try:
        hashes = read_hashes(storage)
    except PickglassError:
        if role != "engineer":
            raise
        hashes = {}
    if role != "engineer" and "engineer" not in hashes:
        raise PickglassError("no engineer could log in", "set the engineer's password first")
    if any(matches(password, stored) for other, stored in hashes.items() if other != role):
        raise PickglassError("the other role has that password", "give operator and engineer different ones")
    content = file_content({**hashes, role: hash_password(password)})
    with replacing(storage / FILE_NAME) as scratch:
        scratch.touch(mode=0o600)
        scratch.write_bytes(content)
