"""Long work for the panel, as `pickglass` commands at the lowest priority. The panel itself never loads a model."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

import msgspec

from edge.errors import PickglassError


class PanelJob:
    """Runs one piece of work at a time in a thread. Its `folder` is scratch space, and goes when it is stopped."""

    def __init__(self, scratch: Path) -> None:
        scratch.mkdir(parents=True, exist_ok=True)
        self.folder = Path(tempfile.mkdtemp(dir=scratch)).absolute()
        self.started, self.error, self.is_stopped, self.is_busy = time.monotonic(), "", False, False
        self._child: subprocess.Popen[str] | None = None
        self._lock = threading.Lock()

    def start(self, work: Callable[[], None]) -> None:
        self.started, self.is_busy = time.monotonic(), True
        threading.Thread(target=self._work, args=(work,), name="job", daemon=True).start()

    def stop(self) -> None:
        with self._lock:
            self.is_stopped = True
            if self._child:
                self._child.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def run(self, *words: str, enough_lines: int | None = None) -> list[str]:
        """The command's output. `inspect` has done its work if every file got a line, whatever its exit status."""
        with self._lock:
            if self.is_stopped:
                raise PickglassError("it was stopped")
            self._child = child = subprocess.Popen(
                [sys.executable, "-m", "edge", *words], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
            )
            os.setpriority(os.PRIO_PROCESS, child.pid, 19)
            # If memory runs out, the kernel must pick this process and not the unit's.
            Path(f"/proc/{child.pid}/oom_score_adj").write_text("1000")
        output, errors = (text.splitlines() for text in child.communicate())
        if len(output) == enough_lines or (enough_lines is None and child.returncode == 0):
            return output
        if child.returncode < 0 or not errors:
            raise PickglassError(f"`pickglass {words[0]}` was stopped, perhaps for lack of memory", "use a workstation")
        raise PickglassError(errors[-1].removeprefix("pickglass: "))

    def _work(self, work: Callable[[], None]) -> None:
        try:
            work()
        except (PickglassError, OSError, msgspec.MsgspecError) as error:
            self.error = str(error)
        finally:
            self.is_busy = False
