"""The fleet layer's hook, and so the install step from source, in a chroot. Run by tests/rigs/vm."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from edge.board import SHIPPED
from export.card.debs import BOOKWORM_KEY_POLICY
from tests.cards import make_archive, make_deb, tool, write_tree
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


@pytest.mark.parametrize(("digest", "is_taken"), [("SHA256", True), ("SHA1", False)])
def test_trixies_apt_takes_a_key_like_bookworms_under_our_policy_but_no_weak_signature(
    root, tmp_path, digest, is_taken
):
    folder = root / f"signed-{digest}"
    make_deb(folder, "example", "1", "all")
    make_archive(folder)
    (folder / "Release").write_text(tool("apt-ftparchive", "release", folder))
    gpg = ("gpg", "--homedir", tmp_path, "--batch", "--passphrase", "")
    tool(
        *gpg, "--cert-digest-algo", "SHA1", "--allow-weak-key-signatures", "--quick-generate-key", "archive", "rsa2048"
    )
    tool(*gpg, "--output", folder / "key.gpg", "--export")
    tool(*gpg, "--digest-algo", digest, "--output", folder / "InRelease", "--clearsign", folder / "Release")
    tool("gpgconf", "--homedir", tmp_path, "--kill", "gpg-agent")
    source = f"deb [signed-by=/{folder.name}/key.gpg] file:/{folder.name} ./\n"
    write_tree(folder, {"sources.list": source, "policy": BOOKWORM_KEY_POLICY, "lists/partial/.keep": ""})
    places = f"-o Dir::Etc::sourcelist=/{folder.name}/sources.list -o Dir::State::lists=/{folder.name}/lists"
    update = f"apt-get update --error-on=any -o Dir::Etc::sourceparts=- {places} 2>&1 && echo taken || true"
    assert "SHA1 is not considered secure" in inside(root, update)
    assert inside(root, f"APT_SEQUOIA_CRYPTO_POLICY=/{folder.name}/policy {update}").endswith("taken\n") == is_taken
