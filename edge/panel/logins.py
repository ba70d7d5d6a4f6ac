"""Who is logged in, and how often a password may be tried."""

import secrets
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from starlette.exceptions import HTTPException

from edge.panel.passwords import matches, read_hashes

# A screen on the wall stays logged in for weeks; one that an engineer walked away from must not.
LIFETIME_S = {"operator": 30 * 86_400, "engineer": 8 * 3600}
TRIES_PER_ADDRESS = 5
TRIES_IN_ALL = 50
TRIES_WINDOW_S = 300
_MAX_SESSIONS = 500


@dataclass(frozen=True)
class _Session:
    role: str
    password_hash: str
    ends: float


class Logins:
    def __init__(self, storage: Path, clock: Callable[[], float] = time.monotonic) -> None:
        self._storage = storage
        self._clock = clock
        self._sessions: dict[str, _Session] = {}
        self._failures: deque[tuple[float, str]] = deque()
        # One try at a time: each takes 16 MB, and tries made at once must not slip past the count.
        self._trying = threading.Lock()

    def hashes(self) -> dict[str, str]:
        return read_hashes(self._storage)

    def role_of(self, token: str) -> str | None:
        """A session ends with its time, or when its role's password changes."""
        session = self._sessions.get(token)
        if session and self._clock() < session.ends and self.hashes().get(session.role) == session.password_hash:
            return session.role
        return None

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
        if len(self._sessions) >= _MAX_SESSIONS:
            self.log_out(next(iter(self._sessions)))
        token = secrets.token_urlsafe(32)
        self._sessions[token] = _Session(role, self.hashes()[role], self._clock() + LIFETIME_S[role])
        return token

    def log_out(self, token: str) -> None:
        self._sessions.pop(token, None)

    def _check_tries(self, address: str) -> None:
        # A good login clears nothing, or an operator could guess at the engineer's password without end.
        while self._failures and self._failures[0][0] <= self._clock() - TRIES_WINDOW_S:
            self._failures.popleft()
        own = sum(source == address for _, source in self._failures)
        if own >= TRIES_PER_ADDRESS or len(self._failures) >= TRIES_IN_ALL:
            raise HTTPException(429, f"Too many wrong passwords; wait {TRIES_WINDOW_S // 60} minutes and try again.")
