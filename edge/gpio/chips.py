"""Finds the GPIO chip behind the 40-pin header. Its number differs between boards and kernels; its label does not."""

import fcntl
import struct
from pathlib import Path

from edge.errors import PickglassError

DEVICES = Path("/dev")
HEADER_LABELS = ("pinctrl-rp1", "pinctrl-bcm2711", "pinctrl-bcm2835")  # Pi 5, Pi 4, and earlier ones
_CHIP_INFO = struct.Struct("32s32sI")  # struct gpiochip_info: name, label, lines
_GPIO_GET_CHIPINFO_IOCTL = 0x8044B401


def chip_labels() -> dict[int, str | None]:
    """By number. None for a chip that this user may not open."""
    chips = (path for path in DEVICES.glob("gpiochip[0-9]*") if not path.is_symlink())
    return dict(sorted((int(path.name.removeprefix("gpiochip")), _label(path)) for path in chips))


def header_chip() -> int:
    labels = chip_labels()
    for number, label in labels.items():
        if label in HEADER_LABELS:
            return number
    if not labels:
        raise PickglassError("there is no GPIO chip", 'run this on the Pi, or set driver = "mock" in [pins]')
    if None in labels.values():
        raise PickglassError("this user may not open the GPIO chips", "run install.sh again, or join the gpio group")
    found = ", ".join(f"{number} is {label}" for number, label in labels.items())
    raise PickglassError(f"no GPIO chip is a Pi's header ({found})", "give its number as chip in [pins]")


def _label(path: Path) -> str | None:
    try:
        with path.open("rb", buffering=0) as chip:
            info = fcntl.ioctl(chip, _GPIO_GET_CHIPINFO_IOCTL, bytes(_CHIP_INFO.size))
    except OSError:
        return None
    return str(_CHIP_INFO.unpack(info)[1].partition(b"\0")[0].decode(errors="replace"))
