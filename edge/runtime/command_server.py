"""Takes commands from the panel, the links and the command line: one command and one reply to a connection."""

import os
import socket
import struct
from collections.abc import Callable
from contextlib import suppress

import msgspec

from edge.errors import PickglassError
from edge.line.messages import Message, Reply
from edge.runtime import ipc
from edge.runtime.processes import Readers
from edge.runtime.recipe_switcher import Answer

_MOST_CALLERS = 64
_CREDENTIALS = struct.Struct("iII")  # pid, uid, gid


def listen(address: str) -> socket.socket:
    listener = ipc.new_socket()
    try:
        listener.bind(address)
    except OSError as error:
        listener.close()
        raise PickglassError("a unit is already running on this data folder", "stop it first") from error
    listener.listen(_MOST_CALLERS)
    listener.setblocking(False)
    return listener


class CommandServer:
    def __init__(self, listener: socket.socket, readers: Readers, ring: int, obey: Callable[[Message, Answer], None]):
        self._listener, self._readers, self._ring, self._obey = listener, readers, ring, obey
        self._silent: list[socket.socket] = []
        self._callers: set[socket.socket] = set()
        readers[listener] = self._accept

    def close(self) -> None:
        for caller in self._callers:
            caller.close()
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            caller, _ = self._listener.accept()
            caller.setblocking(False)
            self._callers.add(caller)
            self._silent.append(caller)
            self._readers[caller] = lambda: self._read(caller)
            if len(self._silent) > _MOST_CALLERS:
                self._read(self._silent[0])

    def _read(self, caller: socket.socket) -> None:
        self._silent.remove(caller)
        del self._readers[caller]
        _, user, _ = _CREDENTIALS.unpack(caller.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size))
        try:
            command = ipc.receive(caller)
        except (OSError, EOFError, ValueError, msgspec.MsgspecError):
            self._reply(caller, Reply(False, "the unit did not understand", "use the same version of pickglass"))
            return
        if user in (0, os.geteuid()):
            self._obey(command, lambda reply: self._reply(caller, reply))
        else:
            self._reply(caller, Reply(False, "the unit answers only its own user and root", "use sudo"))

    def _reply(self, caller: socket.socket, reply: Reply) -> None:
        self._callers.discard(caller)
        with caller, suppress(OSError):
            socket.send_fds(caller, [ipc.encode(reply)], [self._ring] if reply.status else [])
