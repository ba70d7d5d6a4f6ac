"""Runs the workstation's own programs. Arguments go as a list, so no shell ever reads them."""

import os
import shutil
import subprocess
from collections.abc import Container, Mapping
from pathlib import Path

from edge.errors import PickglassError

_PACKAGE_OF = {
    "apt-get": "apt",
    "debugfs": "e2fsprogs",
    "mcopy": "mtools",
    "openssl": "openssl",
    "sfdisk": "fdisk",
    "ssh-keygen": "openssh-client",
    "xz": "xz-utils",
}
# Debian keeps the disk tools off an ordinary user's PATH.
SEARCH_PATH = os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/sbin"])


def missing_packages() -> list[str]:
    return [package for program, package in _PACKAGE_OF.items() if not shutil.which(program, path=SEARCH_PATH)]


def run(
    *command: str | Path,
    failure: str,
    cwd: Path | None = None,
    text: str = "",
    environment: Mapping[str, str] | None = None,
    fine: Container[int] = (0,),
) -> str:
    """Feed `text` to a program and return its output. `failure` is the error's line, with {} for the complaint."""
    result = subprocess.run(
        command,
        cwd=cwd,
        input=text,
        env={**os.environ, "PATH": SEARCH_PATH, "LC_ALL": "C.UTF-8", **(environment or {})},
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if result.returncode not in fine:
        unmet = [line for line in result.stdout.splitlines() if "Depends:" in line]  # apt explains itself here
        complaint = unmet[:3] or (result.stderr.strip() or result.stdout.strip()).splitlines()[-2:]
        raise PickglassError(failure.replace("{}", " ".join(" ".join(complaint).split())))
    return result.stdout
