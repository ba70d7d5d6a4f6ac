"""firmware_config/ and systemd/, as far as they can be judged without booting them: tests/rigs/vm does that."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from importlib import metadata

import pytest
from packaging.requirements import Requirement

from edge.board import SHIPPED
from export.card.wheels import pack_pickglass
from tests.cards import needs, tool, write_tree

SERVICE = SHIPPED / "systemd/pickglass.service"


@needs("systemd-analyze")
@pytest.mark.parametrize("service", sorted(SHIPPED.glob("systemd/*.service")), ids=lambda path: path.name)
def test_systemd_verifies_each_service(service, tmp_path):
    """In a root that has the programs which the service names."""
    write_tree(tmp_path, {f"etc/systemd/system/{service.name}": service.read_text()})
    for program in re.findall(r"(?m)^Exec\w+=[-+]*/(\S+)", service.read_text()):
        (write_tree(tmp_path, {program: ""}) / program).chmod(0o755)
    command = ["systemd-analyze", "verify", "--recursive-errors=no", f"--root={tmp_path}", service.name]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


@needs("systemd-analyze")
def test_the_service_is_exposed_3_of_10_at_most():
    report = tool("systemd-analyze", "security", "--offline=true", SERVICE)
    assert float(re.search(r"Overall exposure level .*: ([\d.]+)", report)[1]) <= 3.0


@needs("shellcheck")
def test_the_scripts_are_sound():
    scripts = list(SHIPPED.glob("firmware_config/**/*.sh"))
    assert len(scripts) >= 4
    assert tool("shellcheck", *scripts) == ""


@pytest.mark.parametrize("numpy", ["1.24.2", "2.2.4"], ids=["bookworm", "trixie"])
def test_the_numpy_of_each_os_is_admitted(numpy):
    (need,) = (need for need in map(Requirement, metadata.requires("pickglass")) if need.name == "numpy")
    assert numpy in need.specifier


def test_an_install_with_no_source_tree_packs_the_same_wheel(tmp_path):
    wheel = pack_pickglass(tmp_path / "first")
    shutil.unpack_archive(wheel, tmp_path / "site", "zip")
    code = "import pathlib, export.card.wheels as w; print(w.SHIPPED); w.pack_pickglass(pathlib.Path('second'))"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    said = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment, text=True)
    assert said.strip() == str(tmp_path / "site/edge")
    with zipfile.ZipFile(wheel) as first, zipfile.ZipFile(tmp_path / "second" / wheel.name) as second:
        assert sorted(first.namelist()) == sorted(second.namelist())
        assert second.read("edge/systemd/pickglass.service") == SERVICE.read_bytes()


@needs("systemd-analyze")
def test_the_log_outlasts_a_reboot_whatever_pi_os_says(tmp_path):
    place = re.search(r"systemd/journald.conf /(\S+)\"", (SHIPPED / "firmware_config/install.sh").read_text())[1]
    stock = {"usr/lib/systemd/journald.conf.d/40-rpi-volatile-storage.conf": "[Journal]\nStorage=volatile\n"}
    write_tree(tmp_path, stock | {place: (SHIPPED / "systemd/journald.conf").read_text()})
    merged = tool("systemd-analyze", f"--root={tmp_path}", "cat-config", "systemd/journald.conf")
    assert re.findall(r"(?m)^Storage=(\w+)", merged) == ["volatile", "persistent"]
