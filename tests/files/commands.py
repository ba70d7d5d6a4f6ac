"""Runs `pickglass` for tests of files and folders."""

import json
import os
import resource
import subprocess
import sys
from dataclasses import dataclass

SIZE = (160, 120)
QUICK = ("--detector", "projection")
# Root may read and write anything, until it gives up these capabilities.
_UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
COMMAND = [*_UNPRIVILEGED, sys.executable, "-m", "edge"]


@dataclass(frozen=True)
class Result:
    status: int
    output: str
    errors: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.output.splitlines()]

    @property
    def verdicts(self):
        """All that `inspect --json` says, but for paths and times."""
        return [{**line, "path": None, "ms": None} for line in self.lines]

    @property
    def refusal(self):
        """The one line of a command that failed as it should."""
        assert self.status == 2, self
        assert self.errors.startswith("pickglass: ") and self.errors.count("\n") == 1, self.errors
        assert "; " in self.errors, "the line names no cure"
        return self.errors


def run(*words, memory_mb=None, **options):
    """In a process of its own, which shows all that reaches standard error."""

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (memory_mb << 20,) * 2)

    done = subprocess.run(
        [*COMMAND, *map(str, words)], capture_output=True, text=True, preexec_fn=memory_mb and cap, **options
    )
    return Result(done.returncode, done.stdout, done.stderr)
