"""Reads the counts that the kernel's rotary-encoder driver decodes, from its evdev device."""

import fcntl
import os
import struct
import time
from contextlib import suppress
from pathlib import Path

from edge.config.schema import EncoderConfig
from edge.errors import PickglassError

EVENT = struct.Struct("llHHi")  # struct input_event: seconds, microseconds, type, code, value
EV_SYN, EV_REL, SYN_DROPPED = 0, 2, 3
_EVIOCSCLOCKID = 0x400445A0


def find_device(config: EncoderConfig) -> Path:
    found = config.device or next(Path("/dev/input/by-path").glob("platform-rotary*-event"), None)
    if found is None:
        raise PickglassError(
            "the kernel has no encoder",
            "add this line to config.txt and reboot: "
            f"dtoverlay=rotary-encoder,pin_a={config.pin_a},pin_b={config.pin_b},relative_axis=1",
        )
    return found


class Encoder:
    def __init__(self, config: EncoderConfig) -> None:
        self._mm_per_count = -config.mm_per_count if config.reverse else config.mm_per_count
        device = find_device(config)
        try:
            self._descriptor = os.open(device, os.O_RDONLY | os.O_NONBLOCK)
            if device.is_char_device():  # evdev stamps events with wall time unless told otherwise
                fcntl.ioctl(self._descriptor, _EVIOCSCLOCKID, struct.pack("i", time.CLOCK_MONOTONIC))
        except OSError as error:
            raise PickglassError(
                f"cannot read the encoder at {device}: {error.strerror}", "check the path and join the input group"
            ) from error

    def fileno(self) -> int:
        return self._descriptor

    def close(self) -> None:
        os.close(self._descriptor)

    def read(self) -> list[tuple[float, float | None]]:
        """(time, mm moved) for each waiting event. None for mm means that the kernel lost counts."""
        content = b""
        with suppress(OSError):
            content = os.read(self._descriptor, 256 * EVENT.size)
        if not content:
            raise PickglassError("the encoder's device has gone", "check config.txt and reboot")
        return [
            (seconds + microseconds / 1e6, value * self._mm_per_count if kind == EV_REL else None)
            for seconds, microseconds, kind, code, value in EVENT.iter_unpack(content)
            if kind == EV_REL or (kind, code) == (EV_SYN, SYN_DROPPED)
        ]
