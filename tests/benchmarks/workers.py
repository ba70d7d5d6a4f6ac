"""Shows how the frame rate grows from one worker to two, and the memory of a worker and of a whole unit, at 640x480.

The workers are the unit's own processes, fed from the ring as fast as they answer.
"""

import os
import select
import statistics
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

from edge.config.reader import parse_config
from edge.runtime import ipc
from edge.runtime.processes import ProcessHandle, Supervisor
from edge.runtime.ring import RingWriter
from export.teaching.teach import Options, teach
from tests.edge.runtime.live import LiveUnit, children_of, memory_mb, settings_for
from tests.weaving import good_frames, write_frames

SIZE = (640, 480)
RECIPES = {"default": [], "projection+ffn+gabor": ["projection", "ffn", "gabor"]}


class Pair:
    """Two real workers, with this process in the controller's place."""

    def __init__(self, folder):
        settings = {"recipe": "cloth.recipe", "budget_ms": 1000, "camera": {"fps": 1}}
        self.supervisor = Supervisor(parse_config(settings, folder), {})
        self.frame = RingWriter(self.supervisor.ring, 8).write(good_frames(1, SIZE)[0])
        self.workers, self.heard = [], []
        memory = os.memfd_create("recipe")
        for order in (ipc.Prove(None, memory), ipc.Join(memory)):
            self.workers.append(ProcessHandle(self.supervisor, "worker", lambda *said: self.heard.append(said), memory))
            self.workers[-1].send(order)
            while not isinstance(self.listen()[1], ipc.Loaded):
                pass

    def listen(self):
        while not self.heard:
            for link in select.select(self.supervisor.readers, (), ())[0]:
                self.supervisor.readers[link]()
        assert not isinstance(self.heard[0][1], ipc.Failed), self.heard[0][1].cause
        return self.heard.pop(0)

    def rate(self, count, seconds=1.0):
        job, frames, started = ipc.Job(self.frame, float("inf")), 0, time.monotonic()
        for worker in self.workers[:count]:
            worker.send(job)
        while count:
            worker, _ = self.listen()
            frames += 1
            if time.monotonic() < started + seconds:
                worker.send(job)
            else:
                count -= 1
        return frames / (time.monotonic() - started)


def show_scaling(folder):
    pair = Pair(folder)
    one, two = map(statistics.median, zip(*[(pair.rate(1), pair.rate(2)) for _ in range(5)], strict=True))
    pair.supervisor.close(5)
    print(f"  frames a second: {one:.0f} with one worker, {two:.0f} with two: {two / one:.2f}x (wanted: 1.7x)")


def show_memory(folder):
    settings = settings_for(folder, workers=3, panel={"port": 18080})
    settings["camera"] = {"kind": "simulated", "fps": 12, "scene": {"flaw_every_px": 3000}}
    with closing(LiveUnit(folder, settings)) as unit:
        unit.until(lambda status: status.counts.outcomes > 120)
        roles = {unit.process.pid: "controller"} | children_of(unit.process.pid)
        used = {pid: memory_mb(pid) for pid in roles}
        ring = next(link for link in Path(f"/proc/{unit.process.pid}/fd").iterdir() if "ring" in str(link.readlink()))
        ring_mb = ring.stat().st_size / 2**20
    largest = {role: max(used[pid]["Rss"] for pid in roles if roles[pid] == role) for role in roles.values()}
    total = sum(map(Counter, used.values()), Counter())
    print("  resident MB: " + ", ".join(f"{role} {size:.0f}" for role, size in largest.items()) + " (a worker: < 120)")
    print(
        f"  whole unit with three workers and its {ring_mb:.0f} MB ring: {total['Pss'] + ring_mb:.0f} MB, or "
        f"{total['Rss'] + ring_mb:.0f} MB if shared libraries count in every process (wanted: < 600)"
    )


def main():
    for title, detectors in RECIPES.items():
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            teach(write_frames(folder / "teach", size=SIZE), Options(detectors=detectors)).save(folder / "cloth.recipe")
            print(title)
            show_scaling(folder)
            show_memory(folder)


if __name__ == "__main__":
    main()
