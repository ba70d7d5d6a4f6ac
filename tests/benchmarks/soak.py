"""Runs a whole unit in real time on mock pins, at 100 frames a second, for ten minutes unless told otherwise.

Shows that no frame is lost, that memory is flat after warm-up, and how much later the gate's edges are at p99 than
those of a bare timer loop that runs beside it at the same priority. Exits 1 if any of the three falls short.
"""

import argparse
import multiprocessing
import select
import statistics
import sys
import tempfile
import time
from bisect import bisect_left
from contextlib import closing, nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge.runtime.realtime import real_time
from export.teaching.teach import Options, teach
from tests.edge.runtime.live import LiveUnit, memory_mb, settings_for
from tests.weaving import write_frames

FPS, DELAY_S, PULSE_S = 100, 0.25, 0.007
ALLOWED_MS, ALLOWED_GROWTH = 0.5, 0.02


@dataclass(frozen=True)
class Figures:
    """Lateness is (p50, p99, maximum) in ms. Memory is that of the whole unit, after warm-up and at the end."""

    frames: int
    rejects: int
    lost: dict[str, int]
    gate_ms: tuple[float, ...]
    bare_ms: tuple[float, ...]
    memory_mb: tuple[float, float]

    @property
    def is_on_time(self):
        return self.gate_ms[1] - self.bare_ms[1] <= ALLOWED_MS

    @property
    def is_flat(self):
        return self.memory_mb[1] <= self.memory_mb[0] * (1 + ALLOWED_GROWTH)

    def __str__(self):
        lateness = "{:<11} late by {:.3f} ms at p50, {:.3f} at p99, {:.3f} at most".format
        return "\n".join(
            [
                f"{self.frames} frames, {self.rejects} rejects, lost: {self.lost or 'none'}",
                lateness("gate edges", *self.gate_ms),
                lateness("bare timer", *self.bare_ms),
                f"difference at p99: {self.gate_ms[1] - self.bare_ms[1]:+.3f} ms (allowed: {ALLOWED_MS})",
                "memory: {:.1f} MB after warm-up, {:.1f} MB at the end".format(*self.memory_mb),
            ]
        )


def soak(seconds, extra_settings=None, load=lambda config: nullcontext()):
    """`load(config)` is a context manager that burdens the unit while it is measured."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        teach(write_frames(folder / "teach"), Options()).save(folder / "cloth.recipe")
        gate = {"delay_ms": DELAY_S * 1e3, "pulse_ms": PULSE_S * 1e3}
        settings = settings_for(
            folder, budget_ms=100, gate=[{"pin": 17, "action": "pass", **gate}, {"pin": 27, **gate}]
        )
        settings["camera"] = {"kind": "simulated", "fps": FPS, "scene": {"step_px": 240, "flaw_every_px": 12_000}}
        del settings["workers"]
        with closing(LiveUnit(folder, settings | (extra_settings or {}))) as unit:
            unit.until_state("ready")
            with load(unit.config), multiprocessing.get_context("spawn").Pool(1) as pool:
                pool.apply(_bare_timer, (0.01,))  # loads this module there, before anything is measured
                began = time.monotonic()
                bare = pool.apply_async(_bare_timer, (seconds,))
                memory = _watch_memory(unit, began + seconds)
                ended, bare_ms = time.monotonic(), bare.get()
            counts = unit.status().counts
            time.sleep(DELAY_S + PULSE_S)  # lets the last measured part reach the gate
            entries = [entry for entry in unit.stop() if began <= entry.at < ended]
            gate_ms, no_pulse = _lateness(unit, entries)
    lost = {
        "unjudged": sum(entry.reason not in (None, "defect") for entry in entries),
        "without an outcome": max(int((ended - began) * FPS) - len(entries), 0),
        "without a pulse": no_pulse,
        "unrecorded": counts.lost_reports,
    }
    rejects = sum(entry.reason == "defect" for entry in entries)
    return Figures(
        len(entries), rejects, {what: n for what, n in lost.items() if n}, _spread(gate_ms), _spread(bare_ms), memory
    )


def _bare_timer(seconds):
    """As many absolute deadlines as the gate has edges, with nothing else to do."""
    late = np.zeros(round(2 * FPS * seconds))
    with real_time():
        start = time.monotonic()
        for index in range(len(late)):
            due = start + (index // 2 + 1) / FPS + index % 2 * PULSE_S
            select.select((), (), (), max(due - time.monotonic(), 0))
            late[index] = time.monotonic() - due
    return late * 1e3


def _watch_memory(unit, until):
    """Resident memory, which other programs do not move: the medians of the run's second fifth, and of its last."""
    samples, step = [], (until - time.monotonic()) / 50
    while time.monotonic() < until:
        samples.append(sum(memory_mb(pid)["Rss"] for pid in (unit.process.pid, *unit.pids())))
        time.sleep(max(min(step, until - time.monotonic()), 0))
    fifth = max(len(samples) // 5, 1)
    return statistics.median(samples[fifth : 2 * fifth]), statistics.median(samples[-fifth:])


def _lateness(unit, entries):
    """Of both edges of each part's pulse, in ms; and the number of parts that had no pulse."""
    edges, late, no_pulse = {True: unit.edges("gate 1"), False: unit.edges("gate 2")}, [], 0
    for entry in entries:
        own, due = edges[entry.reason is None], entry.at + DELAY_S
        index = bisect_left(own, due - 1e-5)
        index += index % 2
        if index < len(own) and own[index] < due + 1 / FPS - 1e-5:
            late += [own[index] - due, own[index + 1] - due - PULSE_S]
        else:
            no_pulse += 1
    return np.array(late) * 1e3, no_pulse


def _spread(values):
    return tuple(np.percentile(values, (50, 99, 100)).tolist())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    figures = soak(parser.parse_args().seconds)
    print(figures)
    sys.exit(0 if figures.is_on_time and figures.is_flat and not figures.lost else 1)


if __name__ == "__main__":
    main()
