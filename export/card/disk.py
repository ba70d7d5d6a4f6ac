"""A working copy of an image with Pi OS's layout: a FAT boot partition, then an ext4 root.

The tools run inside one scratch folder on fixed file names, since they read `?` and `@@` in a path as options.
"""

import json
import os
import stat
from dataclasses import dataclass
from pathlib import Path

from edge.errors import PickglassError
from export.card.tools import run

SECTOR = 512
CURE = "give a 64-bit Raspberry Pi OS Lite image, Bookworm or later, as .img or .img.xz"
_NO_SPACE = "check the free space beside the output"
_FAT_TYPES = ("b", "c", "e")


@dataclass(frozen=True)
class File:
    """Owned by root. `content` is the bytes, or a file to copy."""

    content: bytes | Path
    mode: int = 0o644

    @property
    def size(self) -> int:
        return self.content.stat().st_size if isinstance(self.content, Path) else len(self.content)


@dataclass(frozen=True)
class Symlink:
    target: str


@dataclass(frozen=True)
class Folder:
    mode: int = 0o755


Tree = dict[Path, File | Symlink | Folder]


class Disk:
    """While it is edited, the root partition is a file of its own: resize2fs cannot work at an offset."""

    def __init__(self, base: Path, scratch: Path) -> None:
        self.base = base
        self._scratch = scratch
        self._card = scratch / "card.img"
        self._root = scratch / "root.img"
        self._unpack()
        self._boot_start, self._root_start, root_bytes = self._layout()
        self._copy("if=card.img", "of=root.img", f"skip={self._root_start}", f"count={root_bytes}")
        os.truncate(self._root, root_bytes)
        os.truncate(self._card, self._root_start)
        unsound = f"the root partition of {base} is unsound ({{}}); {CURE}"
        run("e2fsck", "-fp", "root.img", cwd=scratch, fine=(0, 1), failure=unsound)  # 1: trifles were put right

    def read_boot(self, name: str) -> bytes:
        self._mcopy(f"::{name}", "boot-file", failure=f"{self.base} has no {name} on its boot partition; {CURE}")
        return (self._scratch / "boot-file").read_bytes()

    def write_boot(self, name: str, content: bytes) -> None:
        (self._scratch / "boot-file").write_bytes(content)
        self._mcopy("boot-file", f"::{name}", failure=f"the boot partition of {self.base} is too small ({{}}); {CURE}")

    def read(self, path: str) -> str:
        """A text file of the root partition; empty if there is none."""
        return self._debugfs(f"cat {path}")

    def extract(self, folder: str, into: Path) -> None:
        """Copy a folder of the root partition to the same place under `into`."""
        parent = (into / folder.lstrip("/")).parent
        parent.mkdir(parents=True, exist_ok=True)
        self._debugfs(f"rdump {folder} {_quoted(parent)}")

    def grow(self, extra_bytes: int) -> None:
        step = 4 * 2**20
        os.truncate(self._root, (self._root.stat().st_size + extra_bytes + step) // step * step)
        self._run("resize2fs", "-f", "root.img", failure=f"cannot grow the root partition ({{}}); {_NO_SPACE}")

    def write(self, tree: Tree) -> None:
        """Add to the root partition, replacing files that are there. Missing folders are made."""
        parents = {parent: Folder() for path in tree for parent in path.parents[:-1]}
        for path, entry in sorted({**parents, **tree}.items()):
            name = _quoted(path)
            if isinstance(entry, File):
                self._write_file(path, entry)
            elif isinstance(entry, Symlink):
                self._edit(f"rm {name}", f"symlink {name} {entry.target}")
            elif not self._has(path):
                self._edit(f"mkdir {name}", f"sif {name} mode 0{stat.S_IFDIR | entry.mode:o}")
            if not self._has(path):
                raise PickglassError(f"cannot write {path} into the image", f"{_NO_SPACE}")

    def finish(self, output: Path) -> None:
        self._run("e2fsck", "-fn", "root.img", failure=f"the new root partition is unsound ({{}}); {_NO_SPACE}")
        root_bytes = self._root.stat().st_size
        self._copy("if=root.img", "of=card.img", f"seek={self._root_start}")
        os.truncate(self._card, self._root_start + root_bytes)
        self._run(
            *("sfdisk", "--no-reread", "--no-tell-kernel", "-N", "2", "card.img"),
            text=f",{root_bytes // SECTOR}\n",
            failure=f"cannot write the partition table ({{}}); {_NO_SPACE}",
        )
        self._card.replace(output)

    def _unpack(self) -> None:
        failure = f"cannot unpack {self.base} ({{}}); download it again, and {_NO_SPACE}"
        if self.base.suffix.lower() == ".xz":
            (self._scratch / "card.img.xz").symlink_to(self.base.resolve())
            self._run("xz", "--decompress", "--keep", "--force", "--threads=0", "card.img.xz", failure=failure)
        else:
            self._run("cp", "--sparse=always", str(self.base.resolve()), "card.img", failure=failure)
        self._card.chmod(0o600)  # it will hold the Wi-Fi key and the password hashes

    def _layout(self) -> tuple[int, int, int]:
        """Where the boot and root partitions start, and the root's length, in bytes."""
        listing = self._run("sfdisk", "--json", "card.img", failure=f"{self.base} has no partition table; {CURE}")
        parts = json.loads(listing[listing.index("{") :])["partitiontable"].get("partitions", [])
        if len(parts) != 2 or parts[0]["type"] not in _FAT_TYPES or parts[1]["type"] != "83":
            raise PickglassError(f"{self.base} does not hold one boot and one root partition", CURE)
        boot, root = parts
        if (root["start"] + root["size"]) * SECTOR > self._card.stat().st_size:
            raise PickglassError(f"{self.base} is too small for its own partitions, so it was cut", "download it again")
        return boot["start"] * SECTOR, root["start"] * SECTOR, root["size"] * SECTOR

    def _write_file(self, path: Path, file: File) -> None:
        content = file.content.read_bytes() if isinstance(file.content, Path) else file.content
        (self._scratch / "source").write_bytes(content)
        name, copy = _quoted(path), self._scratch / "copy"
        copy.write_bytes(b"")
        mode = f"sif {name} mode 0{stat.S_IFREG | file.mode:o}"
        self._edit(f"rm {name}", f"write source {name}", mode, f"dump {name} copy")
        # debugfs exits 0 whatever happened, so only reading back shows that a file arrived.
        if copy.read_bytes() != content:
            raise PickglassError(f"{path} does not read back from the image", f"{_NO_SPACE}")

    def _has(self, path: Path) -> bool:
        return "Inode:" in self._debugfs(f"stat {_quoted(path)}")

    def _edit(self, *commands: str) -> None:
        script = "".join(f"{command}\n" for command in commands)
        self._run("debugfs", "-w", "-f", "-", "root.img", text=script, failure="cannot edit the image ({})")

    def _debugfs(self, command: str) -> str:
        return self._run("debugfs", "-R", command, "root.img", failure=f"cannot read {self.base} ({{}}); {CURE}")

    def _mcopy(self, source: str, target: str, failure: str) -> None:
        self._run("mcopy", "-n", "-o", "-i", f"card.img@@{self._boot_start}", source, target, failure=failure)

    def _copy(self, *operands: str) -> None:
        in_bytes = ("iflag=skip_bytes,count_bytes", "oflag=seek_bytes", "conv=sparse,notrunc", "status=none")
        self._run("dd", *operands, "bs=1M", *in_bytes, failure=f"cannot copy the root partition ({{}}); {_NO_SPACE}")

    def _run(self, *command: str, failure: str, text: str = "") -> str:
        return run(*command, failure=failure, text=text, cwd=self._scratch)


def _quoted(path: Path) -> str:
    """One word in a debugfs command, whatever the name holds."""
    if not str(path).isprintable():
        raise PickglassError(f"the name {path.name!r} cannot go on a card", "rename that file")
    return '"{}"'.format(str(path).replace('"', '""'))
