"""A stand-in for the controller, which feeds made-up reports to the real recorder-and-links code."""

import queue
import threading
import time

import numpy as np

from edge.config.schema import Config, RecordsConfig
from edge.inspection.verdict import Defect, Reason
from edge.line.messages import (
    Event,
    Finding,
    FrameRef,
    Latency,
    Note,
    Outcome,
    Place,
    RecipeInfo,
    Reply,
    SetWarning,
    Status,
)
from edge.records.history import History
from edge.records.process import serve

TWILL = RecipeInfo("twill", 1, "digest-1", 1, 1.0, 5.0, width_mm=1524.0)


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return value


def config_in(folder, quota_mb=100, save_pass_every_s=10, **sections):
    return Config(data=folder, records=RecordsConfig(True, quota_mb, save_pass_every_s), **sections)


def finding(number=1, along=0.0, length=5.0, width=5.0, kind=None, score=2.0, accepted=False):
    return Finding(number, Defect(1, 2, 3, 4, score, "cues", kind, accepted), place=Place(along, 100.0, length, width))


def outcome(part, reason=None, **fields):
    """It is a defect if it has findings."""
    reason = reason or (Reason.DEFECT if fields.get("findings") else None)
    usual = {"at": time.monotonic(), "score": 2.0 if reason else 0.5, "latency_ms": 7.0, "recipe": TWILL.digest}
    return Outcome(part=part, reason=reason, **usual | fields)


def picture(serial, shape=(48, 64, 3)):
    return np.random.default_rng(serial).integers(0, 256, shape, np.uint8)


class FedUnit:
    """Runs `serve` on a thread. `commands` are those it has sent, and `answer` gives their replies."""

    def __init__(self, config, run="run-1", shape=(48, 64, 3)):
        self.config, self.history, self.shape = config, History(config.data), shape
        self.fields = {"run": run, "state": "ready", "recipe": TWILL, "latency": Latency(100.0)}
        self.part, self.warnings, self.commands = 0, {}, []
        self.answer = lambda command: Reply(True)
        self._reports = queue.Queue()
        self.tell_status()
        self._thread = threading.Thread(target=serve, args=(config, self._feed(), self), daemon=True)

    def __enter__(self):
        self._thread.start()
        self.tell_status()
        self.drain()
        return self

    def __exit__(self, *_):
        self.tell_status(state="stopped")
        self.cut_off()

    def cut_off(self):
        self._reports.put(None)
        self._thread.join()

    def _feed(self):
        while True:
            try:
                report = self._reports.get(timeout=0.2)
            except queue.Empty:
                self.tell_status()
                continue
            if report is None:
                return
            yield report
            self._reports.task_done()

    def drain(self):
        wait_for(lambda: not self._reports.unfinished_tasks)

    def tell_status(self, **changes):
        self.fields |= changes
        self._reports.put(Status(**{"at": time.monotonic()} | self.fields))

    def tell(self, reason=None, *, framed=False, **fields):
        self.part += 1
        fields = {"recipe": self.fields["recipe"].digest, "frame": FrameRef(0, self.part) if framed else None} | fields
        self._reports.put(outcome(self.part, reason, **fields))

    def frame(self, ref):
        return picture(ref.serial, self.shape)

    def send(self, command):
        if isinstance(command, SetWarning):
            self.warnings[command.kind] = command.problem.cause if command.problem else ""
        elif isinstance(command, Note):
            self._reports.put(Event(at=time.monotonic(), kind=command.kind, text=command.text, part=self.part))
        else:
            self.commands.append(command)
            return self.answer(command)
        return Reply(True)

    def stored(self):
        """Wait until the last outcome can be read, and return it."""
        return wait_for(lambda: [entry for entry in self.history.page(limit=1) if entry.part == self.part])[0]

    def saved(self):
        """The same, for its frame."""
        wait_for(lambda: self.stored().frame)
        return self.stored()

    def warning(self, kind, words):
        return wait_for(lambda: words in self.warnings.get(kind, "") and self.warnings[kind])
