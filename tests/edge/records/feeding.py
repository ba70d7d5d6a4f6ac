"""A stand-in for the controller, which feeds made-up reports to the real code of recorder and links."""

import queue
import threading
import time

import numpy as np
from msgspec.structs import replace

from edge.config.schema import Config, RecordsConfig
from edge.inspection.verdict import Defect, Reason
from edge.line.messages import (
    Coverage,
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
from edge.links import process as links
from edge.records import process as records
from edge.records.history import History
from edge.runtime import ipc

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
    usual = {"at": time.monotonic(), "score": 2.0 if reason else 0.5, "latency_ms": 7.0, "recipe": TWILL}
    usual["is_gap"] = reason is Reason.NO_MATERIAL and "end_mm" in fields
    return Outcome(part=part, reason=reason, **usual | fields)


def picture(serial, shape=(48, 64, 3)):
    return np.random.default_rng(serial).integers(0, 256, shape, np.uint8)


class FedUnit:
    """Runs each `serve` on a thread. `commands` are those it has sent, and `answer` gives their replies."""

    def __init__(self, config, run="run-1", shape=(48, 64, 3)):
        self.config, self.history, self.shape = config, History(config.data), shape
        self.fields = {"run": run, "state": "ready", "recipe": TWILL, "latency": Latency(100.0)}
        self.part, self.warnings, self.commands, self.coverage = 0, {}, [], Coverage(0)
        self.answer = lambda command: Reply(True)
        self.losses = {}
        wanted = {records.serve: config.records.enabled, links.serve: config.modbus or config.mqtt or config.metrics}
        self._queues = {serve: queue.Queue() for serve, is_on in wanted.items() if is_on}
        self.tell_status()
        self._threads = [
            threading.Thread(target=serve, args=(config, self._feed(reports), self, self._heard), daemon=True)
            for serve, reports in self._queues.items()
        ]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        self.tell_status()
        self.drain()
        return self

    def __exit__(self, *_):
        self.tell_status(state="stopped")
        self.cut_off()

    def cut_off(self):
        self._put(None)
        for thread in self._threads:
            thread.join()

    def _put(self, report):
        for reports in self._queues.values():
            reports.put(report)

    def _heard(self, message):
        if isinstance(message, ipc.Alive):
            self.losses = self.losses | message.losses

    def _feed(self, reports):
        while True:
            try:
                report = reports.get(timeout=0.2)
            except queue.Empty:
                self.tell_status()
                continue
            if report is None:
                return
            yield report
            reports.task_done()

    def drain(self):
        wait_for(lambda: not any(reports.unfinished_tasks for reports in self._queues.values()))

    def tell_status(self, **changes):
        self.fields |= changes
        self._put(Status(**{"at": time.monotonic(), "losses": self.losses} | self.fields))

    def tell(self, reason=None, *, framed=False, **fields):
        self.part += 1
        fields = {"recipe": self.fields["recipe"], "frame": FrameRef(0, self.part) if framed else None} | fields
        self._put(outcome(self.part, reason, **fields))

    def frame(self, ref):
        return picture(ref.serial, self.shape) if ref.offset == 0 else None

    def send(self, command):
        if isinstance(command, SetWarning):
            self.warnings[command.kind] = command.problem.cause if command.problem else ""
        elif isinstance(command, Note):
            event = Event(at=time.monotonic(), kind=command.kind, text=command.text, part=self.part, roll=command.roll)
            self._put(replace(event, coverage=self._next_coverage() if command.roll else None))
        else:
            self.commands.append(command)
            return self.answer(command)
        return Reply(True)

    def become(self, cause, is_blind=True):
        """Not ready for this cause, or with None, ready."""
        coverage = self._next_coverage(causes={cause: is_blind} if cause else {})
        self._put(Event(at=time.monotonic(), kind="state", text=cause or "ready", part=self.part, coverage=coverage))

    def _next_coverage(self, **changes):
        self.coverage = replace(self.coverage, number=self.coverage.number + 1, **changes)
        return self.coverage

    def stored(self):
        """Wait until the last outcome can be read, and return it."""
        return wait_for(lambda: [entry for entry in self.history.page(limit=1) if entry.part == self.part])[0]

    def saved(self):
        """The same, for its frame."""
        wait_for(lambda: self.stored().frame)
        return self.stored()

    def warning(self, kind, words):
        return wait_for(lambda: words in self.warnings.get(kind, "") and self.warnings[kind])
