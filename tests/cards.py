"""Stand-ins for a Raspberry Pi OS image and its package archive, and a way to read a card back."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from export.card.tools import SEARCH_PATH, run

PICKGLASS = (sys.executable, "-m", "edge")
CONFIG_TXT = "dtparam=audio=on\ncamera_auto_detect=1\n\n[cm5]\ndtoverlay=dwc2,dr_mode=host\n"
DISK_ID = "0x5eed0001"


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program, path=SEARCH_PATH)]
    return pytest.mark.skipif(bool(missing), reason=f"needs Debian's {', '.join(missing)}")


def tool(*command, **options):
    return run(*command, failure="{}", **options)


def write_tree(root, files):
    for name, text in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return root


def make_base(root, image, root_mb=16, boot_mb=4):
    """Pi OS's layout: an MBR, a FAT boot partition at 4 MB, and `root` as the ext4 partition after it."""
    root_at = 4 + boot_mb
    with image.open("wb") as file:
        file.truncate((root_at + root_mb) << 20)
    tool("sfdisk", image, text=f"label: dos\nlabel-id: {DISK_ID}\n4MiB,{boot_mb}MiB,c\n{root_at}MiB,,83\n")
    tool("mformat", "-i", f"{image}@@4M", "-T", str(boot_mb * 2048), "-h", "2", "-s", "32", "-v", "bootfs", "::")
    tool("mcopy", "-i", f"{image}@@4M", "-", "::config.txt", text=CONFIG_TXT)
    tool(
        "mke2fs", "-qF", "-t", "ext4", "-L", "rootfs", "-E", f"offset={root_at << 20}", "-d", root, image, f"{root_mb}M"
    )
    return image


def control(name, version, architecture, depends=""):
    fields = f"Package: {name}\nVersion: {version}\nArchitecture: {architecture}\nInstalled-Size: 100\n"
    return (
        fields + "Maintainer: pickglass tests\nDescription: stand-in\n" + (f"Depends: {depends}\n" if depends else "")
    )


def make_deb(folder, name, version, architecture, depends="", tree=None):
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as empty:
        tree = write_tree(tree or Path(empty), {"DEBIAN/control": control(name, version, architecture, depends)})
        (tree / "DEBIAN").chmod(0o755)
        tree.chmod(0o755)
        tool("dpkg-deb", "--root-owner-group", "-Zgzip", "--build", tree, folder)


def make_archive(folder):
    """Lists the folder's packages for apt, and returns its line for sources.list."""
    (folder / "Packages").write_text(tool("apt-ftparchive", "packages", ".", cwd=folder))
    return f"deb [trusted=yes] file:{folder} ./\n"


def partitions(image):
    return json.loads(tool("sfdisk", "--json", image))["partitiontable"]


def read_card(image, folder):
    """Copies both partitions to `folder`, as the board would see them."""
    boot, root = (part["start"] * 512 for part in partitions(image)["partitions"])
    folder.mkdir()
    (folder / "card").symlink_to(image)
    tool("e2fsck", "-fn", f"card?offset={root}", cwd=folder)
    tool("debugfs", "-R", "rdump / .", f"card?offset={root}", cwd=folder)
    (folder / "boot/firmware").mkdir(parents=True, exist_ok=True)
    tool("mcopy", "-i", f"card@@{boot}", "::*", "boot/firmware", cwd=folder)
    return folder


def new_ssh_key(path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "test", "-f", path], check=True)
    return path.with_suffix(".pub")
