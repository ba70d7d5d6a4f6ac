"""How the panel, the links and the command line talk to a running unit."""

import os
import socket
from typing import TYPE_CHECKING, cast

from edge.config.schema import Config
from edge.errors import PickglassError
from edge.line.messages import Command, FrameRef, GetStatus, LoadRecipe, Reply, RollBack, Status
from edge.runtime import ipc

if TYPE_CHECKING:
    from edge.images import Array


class UnitNotRunning(PickglassError):
    pass


class UnitClient:
    """Each call has a connection of its own, so threads may share a client and it outlives a restart of the unit."""

    def __init__(self, config: Config, ring: int | None = None) -> None:
        self._address = ipc.address(config)
        self._ring = None if ring is None else os.dup(ring)

    def __del__(self) -> None:
        if self._ring is not None:
            os.close(self._ring)

    def status(self) -> Status:
        reply = self.send(GetStatus())
        if reply.status is None:
            raise PickglassError(reply.cause, reply.cure)
        return reply.status

    def send(self, command: Command, timeout: float | None = None) -> Reply:
        """Wait for the acknowledgement: by default for 5 s, or 120 s for a change of recipe."""
        with ipc.new_socket() as link:
            link.settimeout(timeout or (120 if isinstance(command, LoadRecipe | RollBack) else 5))
            try:
                link.connect(self._address)
                link.send(ipc.encode(command))
                content, rings, _, _ = socket.recv_fds(link, ipc.MAX_MESSAGE_BYTES, 1)
            except (ConnectionError, FileNotFoundError) as error:
                raise UnitNotRunning("the unit is not running", "start it with `pickglass run`") from error
            except OSError as error:
                raise UnitNotRunning(f"the unit does not answer ({error})", "see its log") from error
        if not content:
            raise UnitNotRunning("the unit stopped before it answered", "see its log")
        for ring in rings:
            self._adopt(ring)
        return cast(Reply, ipc.decode(content))

    def frame(self, ref: FrameRef) -> "Array | None":
        """A copy of the frame's pixels, or None once later frames have overwritten them."""
        from edge.runtime.ring import read_ring  # the links never ask, and so need no image library

        if self._ring is None:
            self.status()
        return None if self._ring is None else read_ring(self._ring, ref)

    def _adopt(self, ring: int) -> None:
        """Each status brings the ring along. It takes the old one's number, which another thread may be reading."""
        if self._ring is None:
            self._ring = ring
        else:
            os.dup2(ring, self._ring, inheritable=False)
            os.close(ring)
