"""Checks on the GPIO chip and what is wired to it."""

import time
from collections.abc import Iterator

from edge.board.checks import CheckResult, Installation
from edge.config.schema import Config
from edge.gpio.encoder import Encoder
from edge.gpio.pins import Pins

PULSE_S = 1.0
_LAST_PULLED_UP = 8


def gpio(installation: Installation) -> Iterator[CheckResult]:
    config = installation.config
    if config.pins.driver == "mock":
        yield CheckResult("warn", "the pins are simulated, so no gate will move", 'remove driver = "mock" from [pins]')
    for name, pin in config.outputs.items():
        if pin <= _LAST_PULLED_UP:
            yield CheckResult(
                "warn", f"{name} is on pin {pin}, which a Pi pulls high at power-on", "use one of 9 to 27"
            )
    if installation.status:
        yield CheckResult("ok", "the running unit holds its pins")
        return
    with Pins(config) as pins:
        levels = "".join(f", {name} is {'high' if pins.read(name) else 'low'}" for name in config.input_pins)
    yield CheckResult("ok", f"{len(config.outputs)} outputs can be driven{levels}")


def encoder(installation: Installation) -> Iterator[CheckResult]:
    if installation.config.encoder:
        Encoder(installation.config.encoder).close()
        yield CheckResult("ok", "the kernel decodes it")


def pulse_outputs(config: Config) -> None:
    with Pins(config) as pins:
        for name, pin in config.outputs.items():
            print(f"Pulsing {name} on pin {pin}", flush=True)
            pins.set(name, True)
            time.sleep(PULSE_S)
            pins.set(name, False)
            time.sleep(PULSE_S)
