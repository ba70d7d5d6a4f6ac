"""The fleet layer's hook, and so the install step from source, in a chroot. Run by tests/rigs/vm."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from edge.board import SHIPPED
from tests.rigs.stand_in import stand_in_root

LAYER = SHIPPED / "firmware_config/rpi-image-gen/layer/pickglass.yaml"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """The chroot's pip gets its wheels from this machine's, whose settings it does not have."""
    folder = tmp_path_factory.mktemp("layer")
    root = stand_in_root(folder)
    shutil.copytree(folder / "archive", f"{root}/{folder}/archive")
    wanted = [SHIPPED, "hatchling", "numpy==2.2.4"]
    options = ["--quiet", "--python-version=3.13", "--only-binary=:all:", f"--dest={root}/wheels"]
    subprocess.run([sys.executable, "-m", "pip", "download", *options, *wanted], check=True)
    yield root
    shutil.rmtree(root)


def run_hook(root, config):
    (hook,) = re.findall(r"customize-hooks:\n +- (.*)", LAYER.read_text())
    variables = {"IGconf_pickglass_source": str(SHIPPED), "IGconf_pickglass_config": str(config)}
    pip = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": "/wheels", "PATH": os.environ["PATH"]}
    return subprocess.run(["sh", "-c", hook, "hook", root], env=variables | pip).returncode


def inside(root, script):
    return subprocess.check_output(["chroot", root, "sh", "-ec", script], text=True)


def test_the_hook_installs_and_enables_the_unit(root):
    assert run_hook(root, SHIPPED / "firmware_config/unit.toml") == 0
    assert inside(root, "pickglass --version").startswith("pickglass ")
    assert inside(root, "cd /; /opt/pickglass/current/bin/python -c 'import numpy; print(numpy)'").count(
        "dist-packages"
    )
    assert (root / "etc/systemd/system/multi-user.target.wants/pickglass.service").is_symlink()
    assert "gpio=17,22,26,27=op,dl" in (root / "boot/firmware/pickglass.txt").read_text()


def test_the_data_folder_is_shared_by_both_slots_and_starts_empty(root):
    assert "Path=/var/lib/pickglass\n" in (root / "etc/rpi-image-gen/slot-shared.d/pickglass.conf").read_text()
    assert inside(root, "stat --format %U /var/lib/pickglass; ls -A /var/lib/pickglass") == "pickglass\n"


def test_a_second_install_replaces_only_the_program(root):
    inside(root, "echo history >/var/lib/pickglass/kept")
    state = "cat /var/lib/pickglass/kept /etc/pickglass/unit.toml /boot/firmware/*.txt; ls /opt/pickglass | wc -l"
    before, release = inside(root, state), (root / "opt/pickglass/current").readlink()
    assert run_hook(root, SHIPPED / "firmware_config/unit.toml") == 0
    assert inside(root, f"pickglass --version >&2; {state}") == before
    assert (root / "opt/pickglass/current").readlink() != release


def test_an_install_that_fails_leaves_the_last_one(root, tmp_path):
    state = "ls /opt/pickglass; readlink /opt/pickglass/current; cat /etc/pickglass/unit.toml; pickglass --version"
    before = inside(root, state)
    (tmp_path / "unit.toml").write_text("budjet_ms = 50")
    assert run_hook(root, tmp_path / "unit.toml") != 0
    assert inside(root, state) == before
