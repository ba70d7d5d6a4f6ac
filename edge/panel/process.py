"""The panel's process: where it listens, and for how long."""

import ctypes
import socket

import uvicorn

from edge.config.schema import Config, PanelConfig
from edge.errors import PickglassError
from edge.panel.app import create_app
from edge.panel.guard import is_loopback
from edge.panel.panel import Panel
from edge.panel.passwords import read_hashes
from edge.panel.rendering import compile_templates
from edge.runtime import ipc
from edge.runtime.client import UnitClient

MAX_CONNECTIONS = 256
_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8


def serve(config: Config, unit: UnitClient, tell: ipc.Tell) -> None:
    """Blocks until SIGTERM. Setting the first password, or removing the last, moves the panel to its other address."""
    _return_freed_memory()
    compile_templates()
    panel = Panel(config, unit)
    settings = uvicorn.Config(
        create_app(panel),
        log_level="error",
        ws="none",
        proxy_headers=False,
        server_header=False,
        limit_concurrency=MAX_CONNECTIONS,
        timeout_graceful_shutdown=1,
    )
    while True:
        server = _Server(settings, panel, tell)
        with _listen(*server.address) as listener:
            server.run([listener])
        if not server.has_moved:
            return


def address(config: Config) -> tuple[str, int]:
    wanted = config.panel or PanelConfig()
    try:
        has_password = bool(read_hashes(config.data))
    except PickglassError:  # the guard tells whoever asks
        has_password = False
    return wanted.host if has_password or is_loopback(wanted.host) else "127.0.0.1", wanted.port


def _return_freed_memory() -> None:
    """Otherwise each thread keeps, for good, the largest frame or password hash that it ever worked on."""
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_ARENA_MAX, 1)
    libc.mallopt(_M_MMAP_THRESHOLD, 1 << 20)


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise PickglassError(
            f"the panel cannot listen on {host}:{port} ({cause})", "change host or port under [panel]"
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each small answer waits 40 ms for an ACK
    return listener


class _Server(uvicorn.Server):
    def __init__(self, settings: uvicorn.Config, panel: Panel, tell: ipc.Tell) -> None:
        super().__init__(settings)
        self._panel, self._tell = panel, tell
        self.address = address(panel.config)
        self.has_moved = False

    async def on_tick(self, counter: int) -> bool:
        if await super().on_tick(counter):
            self._panel.close()
            return True
        if counter % 10 == 0:
            self._tell(ipc.Alive())
        self.has_moved = counter % 10 == 0 and address(self._panel.config) != self.address
        return self.has_moved
