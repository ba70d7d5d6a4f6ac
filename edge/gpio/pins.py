"""The GPIO pins, real or mock, through gpiozero. Outputs are active high, start low and end low."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NamedTuple, Self

from edge.config.schema import Config, PinsConfig
from edge.errors import PickglassError
from edge.gpio.chips import header_chip

OnInput = Callable[[str, bool, float], None]


class Edge(NamedTuple):
    at: float
    name: str
    pin: int
    level: bool


class Pins:
    """Pins go by the names of `Config.outputs` and `Config.input_pins`.

    `on_input(name, level, at)` is called from the driver's thread, with the kernel's time of the edge.
    """

    def __init__(self, config: Config, on_input: OnInput | None = None) -> None:
        self._is_mock = config.pins.driver == "mock"
        self._numbers = config.outputs | config.input_pins
        self._pins: dict[str, Any] = {}
        self._callbacks: list[Callable[[float, int], None]] = []  # gpiozero holds them only weakly
        with ExitStack() as claimed:
            factory = _factory(config.pins)
            claimed.callback(factory.close)
            for name, number in self._numbers.items():
                try:
                    pin = self._pins[name] = factory.pin(number)
                    if name in config.outputs:
                        pin.output_with_state(False)
                        claimed.callback(self.set, name, False)
                    else:
                        self._listen(name, pin, on_input)
                except Exception as error:  # lgpio's errors share no base with gpiozero's
                    raise PickglassError(
                        f"cannot claim pin {number} for {name} ({error})", "stop what is using it, or choose another"
                    ) from error
            self._claimed = claimed.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._claimed.close()

    def set(self, name: str, level: bool) -> Edge:
        pin = self._pins[name]
        pin.state = level
        edge = Edge(time.monotonic(), name, self._numbers[name], level)
        if self._is_mock:
            pin.clear_states()  # or its own history would grow for ever
        return edge

    def read(self, name: str) -> bool:
        return bool(self._pins[name].state)

    def drive(self, name: str, level: bool) -> None:
        """Stand in for the outside world on a mock input."""
        pin = self._pins[name]
        pin.drive_high() if level else pin.drive_low()
        pin.clear_states()

    def _listen(self, name: str, pin: Any, on_input: OnInput | None) -> None:
        pin.input_with_pull("down")
        if on_input:
            self._callbacks.append(lambda at, level: on_input(name, bool(level), at))
            pin.edges = "both"
            pin.when_changed = self._callbacks[-1]


def _factory(config: PinsConfig) -> Any:
    """Always chosen by name: left to itself, gpiozero falls back to whatever will load."""
    if config.driver == "mock":
        from gpiozero.pins.mock import MockFactory

        return MockFactory()
    chip = header_chip() if config.chip is None else config.chip
    try:
        from gpiozero.pins.lgpio import LGPIOFactory

        return LGPIOFactory(chip)
    except ImportError as error:
        cure = 'on a Pi install python3-lgpio, elsewhere set driver = "mock" in [pins]'
        raise PickglassError(f"cannot open the GPIO pins ({error})", cure) from error
    except Exception as error:
        cure = "join the gpio group, and leave chip out of [pins] so that the header is found by its label"
        raise PickglassError(f"cannot open the GPIO pins of chip {chip} ({error})", cure) from error
