import os

import numpy as np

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
