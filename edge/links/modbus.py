"""The Modbus TCP server, on a thread of its own: reads of the register table, and requests with acknowledgement."""

import asyncio
import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass

from pymodbus.constants import ExcCodes
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from edge.config.schema import ModbusConfig
from edge.errors import PickglassError
from edge.line.messages import Command, Event, LoadRecipe, Outcome, Reply, Reset, Trigger
from edge.line.problems import Problem
from edge.links import registers
from edge.links.live import Live

IDLE, WORKING, DONE, REFUSED = range(4)
READS, WRITES = (3, 4), (6, 16, 23)
QUICK_S = 0.05  # a request that takes less is acknowledged by the time its write is answered
SILENCE_S = 600.0  # a PLC that lost power leaves its connection open, and there are only so many

logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # any client could fill the log


@dataclass
class _Request:
    """One register that a PLC sets to ask, and clears once it has seen the answer."""

    command: Callable[[int], Command]
    value: int = 0
    answer: int = IDLE


class ModbusLink:
    def __init__(self, config: ModbusConfig, live: Live, send: Callable[[Command], Reply]) -> None:
        self._config, self._live, self._send = config, live, send
        self._requests = [_Request(lambda _: Trigger()), _Request(lambda _: Reset()), _Request(_load_recipe)]
        self._results: dict[int, list[int]] = {}
        self._triggered_part = 0
        self._tasks: set[asyncio.Task[None]] = set()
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

    def tell(self, report: Outcome | Event, wall_time: float) -> None:
        if isinstance(report, Outcome):
            self._results.update(registers.result_words(report))

    def problem(self) -> Problem | None:
        return None

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._server.shutdown(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _listen(self) -> ModbusTcpServer:
        table = SimData(0, count=registers.SIZE, datatype=DataType.REGISTERS)
        any_unit_id = SimDevice(0, table, action=self._access)
        server = ModbusTcpServer(any_unit_id, address=(self._config.host, self._config.port), max_silence=SILENCE_S)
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
            return await self._write(address - registers.REQUESTS, list(values))
        blocks = registers.status_words(self._live, self._config.control) | self._results
        blocks[registers.REQUESTS] = [request.value for request in self._requests]
        blocks[registers.ANSWERS] = [request.answer if request.value else IDLE for request in self._requests]
        blocks[registers.TRIGGERED_PART] = registers.double(self._triggered_part)
        for first, words in blocks.items():
            table[first : first + len(words)] = words
        return None

    async def _write(self, offset: int, values: list[int]) -> ExcCodes | None:
        """Only a change asks for something, since a PLC writes its outputs again in every cycle."""
        if not 0 <= offset <= len(self._requests) - len(values):
            return ExcCodes.ILLEGAL_ADDRESS
        changed = [pair for pair in zip(self._requests[offset:], values, strict=False) if pair[0].value != pair[1]]
        if any(value and request.answer == WORKING for request, value in changed):
            return ExcCodes.DEVICE_BUSY
        started = set()
        for request, value in changed:
            request.value = value
            if value:
                request.answer = WORKING
                started.add(asyncio.create_task(self._carry_out(request, request.command(value))))
        if started:
            self._tasks = {task for task in self._tasks if not task.done()} | started
            await asyncio.wait(started, timeout=QUICK_S)
        return None

    async def _carry_out(self, request: _Request, command: Command) -> None:
        try:
            reply = await asyncio.to_thread(self._send, command)
        except PickglassError:
            reply = Reply(ok=False)
        if isinstance(command, Trigger):
            self._triggered_part = reply.part or 0
        request.answer = DONE if reply.ok else REFUSED


def _load_recipe(number: int) -> Command:
    return LoadRecipe(number=number)
