"""Who is logged in, and how often a password may be tried."""

import hashlib
import secrets
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec
from starlette.exceptions import HTTPException

from edge.errors import PickglassError
from edge.files import write_whole
from edge.panel.passwords import matches, read_hashes

# A screen on the wall stays logged in for weeks; one that an engineer walked away from must not.
LIFETIME_S = {"operator": 30 * 86_400, "engineer": 8 * 3600}
TRIES_PER_ADDRESS = 5
TRIES_IN_ALL = 50
TRIES_WINDOW_S = 300
_MAX_SESSIONS = 500


class _Session(msgspec.Struct, frozen=True):
    """Tokens and passwords are kept as fingerprints only, so the file lets nobody in."""

    role: str
    password: str
    ends: float


class Logins:
    """Sessions are kept on disk, so that a screen on the wall comes back after a restart."""

    def __init__(self, storage: Path, clock: Callable[[], float] = time.time) -> None:
        self._storage = storage
        self._clock = clock
        self._file = storage / "sessions.json"
        self._sessions: dict[str, _Session] = {}
        with suppress(OSError, UnicodeDecodeError, msgspec.MsgspecError):  # then everybody logs in again
            self._sessions = msgspec.json.decode(self._file.read_bytes(), type=dict[str, _Session])
        self._saving = threading.Lock()
        self._failures: deque[tuple[float, str]] = deque()
        # One try at a time: each takes 16 MB, and tries made at once must not slip past the count.
        self._trying = threading.Lock()

    def hashes(self) -> dict[str, str]:
        return read_hashes(self._storage)

    def role_of(self, token: str) -> str | None:
        """A session ends with its time, or when its role's password changes."""
        session = self._sessions.get(_fingerprint(token))
        if session is None or self._clock() >= session.ends:
            return None
        return session.role if _fingerprint(self.hashes().get(session.role, "")) == session.password else None

    def try_password(self, password: str, address: str) -> str:
        """The role that has this password."""
        with self._trying:
            self._check_tries(address)
            for role, stored in self.hashes().items():
                if matches(password, stored):
                    return role
            self._failures.append((self._clock(), address))
        raise HTTPException(403, "That is neither the operator's password nor the engineer's; try again.")

    def open_session(self, role: str) -> str:
        token = secrets.token_urlsafe(32)
        self._change(token, _Session(role, _fingerprint(self.hashes()[role]), self._clock() + LIFETIME_S[role]))
        return token

    def log_out(self, token: str) -> None:
        if _fingerprint(token) in self._sessions:
            self._change(token, None)

    def _change(self, token: str, session: _Session | None) -> None:
        with self._saving:
            changed = self._sessions | {_fingerprint(token): session}
            valid = [(key, each) for key, each in changed.items() if each and each.ends > self._clock()]
            self._sessions = dict(valid[-_MAX_SESSIONS:])
            try:
                write_whole(self._file, msgspec.json.encode(self._sessions))
            except PickglassError:  # a full disk must lock nobody out, and bring no ended session back
                with suppress(OSError):
                    self._file.unlink()

    def _check_tries(self, address: str) -> None:
        # A good login clears nothing, or an operator could guess at the engineer's password without end.
        while self._failures and abs(self._clock() - self._failures[0][0]) >= TRIES_WINDOW_S:
            self._failures.popleft()
        own = sum(source == address for _, source in self._failures)
        if own >= TRIES_PER_ADDRESS or len(self._failures) >= TRIES_IN_ALL:
            raise HTTPException(429, f"Too many wrong passwords; wait {TRIES_WINDOW_S // 60} minutes and try again.")


def _fingerprint(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
