"""An encoder that a test turns."""

import os
import threading
import time
from contextlib import contextmanager

from edge.gpio.encoder import EV_REL, EVENT


class Wheel:
    """`settings` are those of a web that runs past it."""

    def __init__(self, device):
        os.mkfifo(device)
        self._device = os.open(device, os.O_RDWR)
        encoder = {"pin_a": 23, "pin_b": 24, "mm_per_count": 5, "device": str(device)}
        self.settings = {"line": {"kind": "web"}, "encoder": encoder}

    @contextmanager
    def turning(self):
        """Counts of 5 mm, as the kernel would send them."""
        stop = threading.Event()

        def turn():
            while not stop.wait(0.005):
                seconds, share = divmod(time.monotonic(), 1)
                os.write(self._device, EVENT.pack(int(seconds), int(share * 1e6), EV_REL, 0, 1))

        thread = threading.Thread(target=turn)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def close(self):
        os.close(self._device)
