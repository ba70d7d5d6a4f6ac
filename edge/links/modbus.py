"""The Modbus TCP server, on a thread of its own: reads of the register table, and requests with acknowledgement."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable

from pymodbus.constants import ExcCodes
from pymodbus.server import ModbusTcpServer
from pymodbus.server.requesthandler import ServerRequestHandler
from pymodbus.simulator import DataType, SimData, SimDevice

from edge.config.schema import ModbusConfig
from edge.errors import PickglassError
from edge.line.messages import Command, Reply, WriteRequests
from edge.links import registers
from edge.links.live import Link, Live

READS, WRITES = (3, 4), (6, 16, 23)
MOST_CONNECTIONS = 64
HUNG_S = 2.0
SILENCE_S = 600.0  # a PLC that lost power leaves its connection open, and there are only so many

logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # any client could fill the log


class _EvictingServer(ModbusTcpServer):
    """Makes room for a new connection, where pymodbus would refuse it and so lock the PLC out."""

    def is_full(self) -> bool:
        handlers = [each for each in self.active_connections.values() if isinstance(each, ServerRequestHandler)]
        # One that has never asked for anything goes before a PLC that asks seldom.
        handlers.sort(key=lambda handler: (handler.last_pdu is not None, handler.last_request))
        for handler in handlers[: max(len(handlers) + 1 - MOST_CONNECTIONS, 0)]:
            handler.close()
        return False


class ModbusLink(Link):
    def __init__(self, config: ModbusConfig, live: Live, send: Callable[[Command], Reply]) -> None:
        self._config, self._live, self._send = config, live, send
        self._writing = asyncio.Lock()
        self._written: set[int] = set()
        self._turned_at = time.monotonic()
        self._loop = asyncio.new_event_loop()
        try:
            self._server = self._loop.run_until_complete(self._listen())
        except RuntimeError as error:
            self._loop.close()
            raise PickglassError(
                f"Modbus cannot listen on {config.host} port {config.port}",
                "give [modbus] an address of this board and a free port above 1023",
            ) from error
        self._thread = threading.Thread(target=self._loop.run_forever, name="modbus", daemon=True)
        self._thread.start()

    @property
    def is_answering(self) -> bool:
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(setattr, self, "_turned_at", time.monotonic())
        return time.monotonic() - self._turned_at < HUNG_S

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._server.shutdown(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _listen(self) -> ModbusTcpServer:
        table = SimData(0, count=registers.SIZE, datatype=DataType.REGISTERS)
        any_unit_id = SimDevice(0, table, action=self._access)
        server = _EvictingServer(any_unit_id, address=(self._config.host, self._config.port), max_silence=SILENCE_S)
        await server.serve_forever(background=True)
        return server

    async def _access(
        self,
        function: int,
        _first: int,
        address: int,
        _count: int,
        table: list[int],
        values: list[int] | list[bool] | None,
    ) -> ExcCodes | None:
        """pymodbus calls this before it reads from `table` or writes `values` into it."""
        if function not in (READS + WRITES if self._config.control else READS):
            return ExcCodes.ILLEGAL_FUNCTION
        if values:
            return await self._write(address - registers.REQUESTS, tuple(values))
        blocks = registers.status_words(self._live.status, self._live.state, self._config.control) | self._live.results
        for first, words in blocks.items():
            table[first : first + len(words)] = words
        return None

    async def _write(self, first: int, values: tuple[int, ...]) -> ExcCodes | None:
        """The write is answered once the unit has it, so the next read already shows its effect on READY."""
        if not 0 <= first <= len(self._live.status.requests.values) - len(values):
            return ExcCodes.ILLEGAL_ADDRESS
        async with self._writing:
            if first in self._written and self._live.status.requests.values[first : first + len(values)] == values:
                return None
            try:
                reply = await asyncio.to_thread(self._send, WriteRequests(first, values))
            except PickglassError:
                return ExcCodes.DEVICE_FAILURE
            if reply.status:
                self._written.add(first)
                self._live.update(reply.status)
            return None if reply.ok else ExcCodes.DEVICE_BUSY
