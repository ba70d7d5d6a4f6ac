import os
from pathlib import Path

import numpy as np

from edge.cameras import Frame
from edge.config.reader import parse_config
from edge.runtime.capture import Announcer
from edge.runtime.ipc import Needs
from edge.runtime.ring import RingWriter, read_ring


def test_a_frame_is_read_whole_or_not_at_all_whatever_the_sizes():
    with os.fdopen(os.memfd_create("ring")) as memory:
        ring, chance, written = RingWriter(memory.fileno(), least=8), np.random.default_rng(0), []
        for _ in range(300):
            shape = [(20, 30), (21, 17, 3), (40, 40)][chance.integers(3)]
            frame = chance.integers(0, 256, shape, np.uint8)[:, ::-1]
            written.append((ring.write(frame), frame))
        copies = [(read_ring(memory.fileno(), ref), frame) for ref, frame in written]
    assert all(copy is None or np.array_equal(copy, frame) for copy, frame in copies)
    assert copies[0][0] is None and all(copy is not None for copy, _ in copies[-8:])


def test_the_ring_grows_with_the_budget_of_a_new_recipe():
    config, frame = parse_config({"camera": {"fps": 30}}, Path("/")), Frame(np.zeros((2000, 3000), np.uint8), 0.0)
    with os.fdopen(os.memfd_create("ring")) as memory:
        announcer = Announcer(config, memory.fileno(), Needs(budget_ms=100))
        announcer.suit(Needs(budget_ms=400))
        first, *_ = (announcer.announce(frame, 0.0).frame for _ in range(13))
        assert read_ring(memory.fileno(), first) is not None
