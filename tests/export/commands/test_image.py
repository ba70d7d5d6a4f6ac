import hashlib
import io
import lzma
import os
import re
import stat
import subprocess
import zipfile
from importlib import metadata

import pytest
from packaging.requirements import Requirement

from edge.cli import main
from edge.panel.passwords import matches, read_hashes
from edge.recipe.store import RecipeStore
from export.onnx import weights
from tests import cards
from tests.boards import small_recipe
from tests.cards import control, make_archive, make_base, make_deb, needs, partitions, read_card, tool, write_tree

pytestmark = needs("apt-ftparchive", "debugfs", "mcopy", "openssl", "sfdisk", "ssh-keygen", "xz")

UNIT = """
encoder = { pin_a = 20, pin_b = 21, mm_per_count = 0.5 }
camera = { sensor = "imx477" }
gate = [{ pin = 17, delay_mm = 300 }]
signals = { ready = 27 }
panel = {}
mqtt = { host = "broker", username = "unit", password = "secret", ca_file = 'keys/my "CA" é.pem' }
"""
SSID = 'Halle 3; "ö" $(reboot)\n[x]'
SETUP = "opt/pickglass-setup"


def base_files(sources, architecture="arm64", python="3.11.2-1+b1"):
    installed = {"dpkg": "1.21", "libc6": "2.36-9+rpt2", "python3": python, "python3-venv": python, "sudo": "1.9"}
    entries = [control(name, version, architecture) for name, version in installed.items()]
    return {
        "var/lib/dpkg/status": "\n".join(entry + "Status: install ok installed\n" for entry in entries),
        "etc/apt/sources.list": sources,
        "etc/apt/apt.conf.d/hook": 'APT::Update::Pre-Invoke { "false"; };\n',  # it is not for the workstation
        "etc/hostname": "raspberrypi\n",
        "etc/hosts": "127.0.0.1\tlocalhost\n127.0.1.1\traspberrypi\n",
        "etc/passwd": "root:x:0:0::/root:/bin/bash\npi:x:1000:1000::/home/pi:/bin/bash\n",
        "etc/group": "root:x:0:\noperator:x:37:\npi:x:1000:\n",
    }


def make_wheel(folder, name, version, tag="py3-none-any", requires=""):
    stem = f"{name.replace('-', '_')}-{version}"
    with zipfile.ZipFile(folder / f"{stem}-{tag}.whl", "w") as wheel:
        wheel.writestr(
            f"{stem}.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requires}"
        )
        wheel.writestr(f"{stem}.dist-info/WHEEL", f"Wheel-Version: 1.0\nTag: {tag}\n")


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """A base, its apt archive, and pip's only source of wheels."""
    folder = tmp_path_factory.mktemp("shop")
    make_deb(folder / "archive", "python3-picamera2", "0.3.36", "all", "python3-numpy, python3-libcamera")
    for name, version in (("libcamera", "0.5"), ("numpy", "1:1.24.2-1"), ("lgpio", "0.2.2"), ("unwanted", "1")):
        make_deb(folder / "archive", f"python3-{name}", version, "arm64")
    make_base(write_tree(folder / "root", base_files(make_archive(folder / "archive"))), folder / "base.img")
    for need in map(Requirement, metadata.requires("pickglass")):
        if not need.marker and need.name not in ("numpy", "opencv-python-headless"):
            make_wheel(folder, need.name, metadata.version(need.name))
    make_wheel(folder, "numpy", "1.24.2")
    make_wheel(folder, "numpy", "2.2.4")
    make_wheel(folder, "arm-only", "1")
    for machine in ("aarch64", "x86_64"):
        tag, arm_only = f"cp37-abi3-manylinux_2_28_{machine}", "Requires-Dist: arm-only; platform_machine == 'aarch64'"
        make_wheel(folder, "opencv-python-headless", "4.11", tag, arm_only)
        make_wheel(folder, "opencv-python-headless", "5.1", tag, "Requires-Dist: numpy>=2")
    write_tree(folder, {"unit.toml": UNIT, 'keys/my "CA" é.pem': "certificate"})
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"CONFIG_FILE": os.devnull, "NO_INDEX": "1", "FIND_LINKS": str(folder)}.items():
            patch.setenv(f"PIP_{name}", value)
        yield folder


@pytest.fixture(scope="module")
def made(shop, tmp_path_factory):
    """One card with every option, from a packed base, in a folder whose name the tools would read as options."""
    folder = tmp_path_factory.mktemp("made") / 'my "cards"?@@ $HOME'
    folder.mkdir()
    base = folder / "-base.img.xz"
    base.write_bytes(lzma.compress((shop / "base.img").read_bytes(), preset=0))
    before = base.read_bytes()
    for number, name in enumerate(("twill", "côtelé 2")):
        small_recipe(number).save(folder / f"{name}.recipe")
    command = [
        *(*cards.PICKGLASS, "image", base, "-o", "unit.img", "--config", shop / "unit.toml", "--hostname", "line-3"),
        *("--recipe", "twill.recipe", "--recipe", "côtelé 2.recipe", "--user", "fitter", "--wifi", SSID),
        *("--ssh-key", cards.new_ssh_key(shop / "key"), "--country", "de"),
        *("--address", "192.0.2.50/24", "--gateway", "192.0.2.1"),
    ]
    said = subprocess.run(
        command, cwd=folder, input="wifi key\r\n", stdout=subprocess.PIPE, text=True, check=True
    ).stdout
    assert base.read_bytes() == before
    assert {path.suffix for path in folder.iterdir()} == {".xz", ".recipe", ".img"}
    image = (folder / "unit.img").rename(folder.parent / "unit.img")
    return image, read_card(image, folder.parent / "card"), said


def test_the_root_has_grown_and_the_disk_keeps_its_identity(made, shop):
    image, _, _ = made
    old, new = partitions(shop / "base.img"), partitions(image)
    assert new["id"] == old["id"] == cards.DISK_ID
    assert [part["start"] for part in new["partitions"]] == [part["start"] for part in old["partitions"]]
    root = new["partitions"][1]
    assert (root["start"] + root["size"]) * 512 == image.stat().st_size
    facts = tool("dumpe2fs", "-h", f"{image}?offset={root['start'] * 512}")
    blocks, size = (int(re.search(rf"(?m)^Block {key}: +(\d+)", facts)[1]) for key in ("count", "size"))
    assert blocks * size == root["size"] * 512 > 256 << 20


def test_settings_and_firmware_read_back(made):
    _, card, _ = made
    assert (card / "etc/pickglass/unit.toml").read_text() == UNIT
    assert (card / 'etc/pickglass/keys/my "CA" é.pem').read_text() == "certificate"
    assert (card / "boot/firmware/config.txt").read_text() == cards.CONFIG_TXT + "\n[all]\ninclude pickglass.txt\n"
    assert "gpio=17,27=op,dl\n" in (card / "boot/firmware/pickglass.txt").read_text()
    assert (card / "etc/hostname").read_text() == "line-3\n"
    assert (card / "etc/hosts").read_text() == "127.0.0.1\tlocalhost\n127.0.1.1\tline-3\n"
    service = (card / "etc/systemd/system/multi-user.target.wants/pickglass-first-boot.service").read_text()
    assert (card / re.search(r"ExecStart=/bin/bash /(\S+)", service)[1]).is_file()


def test_it_carries_what_the_base_lacks_for_the_bases_own_numpy(made):
    _, card, _ = made
    debs = {path.name.partition("_")[0] for path in (card / SETUP / "debs").iterdir()}
    assert debs == {"python3-picamera2", "python3-libcamera", "python3-numpy", "python3-lgpio"}
    wheels = {path.name for path in (card / SETUP / "wheels").iterdir()}
    assert {"opencv_python_headless-4.11-cp37-abi3-manylinux_2_28_aarch64.whl", "arm_only-1-py3-none-any.whl"} < wheels
    assert any(name.startswith("pickglass-") for name in wheels)
    assert not any(name.startswith("numpy") for name in wheels)


def test_the_first_recipe_is_live(made):
    store = RecipeStore(made[1] / "var/lib/pickglass")
    assert [stored.name for stored in store.all()] == ["twill", "côtelé 2"]
    assert store.load(store.active()).digest == small_recipe(0).digest


def test_the_passwords_shown_are_the_cards_and_are_not_on_it(made, shop):
    _, card, said = made
    panel, login = re.findall(r"\): (\S+)", said)
    assert matches(panel, read_hashes(card / "var/lib/pickglass")["engineer"])
    user, hashed, country = (card / SETUP / "answers").read_text().splitlines()
    assert (user, country) == ("fitter", "DE")
    assert tool("openssl", "passwd", "-6", "-salt", hashed.split("$")[2], "-stdin", text=login).strip() == hashed
    assert (card / SETUP / "authorized_keys").read_text() == (shop / "key.pub").read_text()
    everything = b"".join(path.read_bytes() for path in card.rglob("*") if path.is_file() and not path.is_symlink())
    assert not any(secret.encode() in everything for secret in (panel, login, "wifi key"))


def test_secrets_are_closed_to_other_users(made):
    image, card, _ = made
    profile = card / "etc/NetworkManager/system-connections/pickglass.nmconnection"
    for path in (image, profile, card / SETUP / "answers", card / "etc/pickglass", card / "var/lib/pickglass"):
        assert not path.stat().st_mode & stat.S_IRWXO, path


def test_the_network_profile_holds_the_name_as_typed(made):
    lines = (made[1] / "etc/NetworkManager/system-connections/pickglass.nmconnection").read_text().splitlines()
    values = dict(line.split("=") for line in lines if "=" in line)
    assert bytes(map(int, values["ssid"].split(";")[:-1])).decode() == SSID
    assert values["psk"] == hashlib.pbkdf2_hmac("sha1", b"wifi key", SSID.encode(), 4096, 32).hex()
    assert (values["method"], values["address1"], values["dns"]) == ("manual", "192.0.2.50/24,192.0.2.1", "192.0.2.1;")


@pytest.fixture
def image(shop, tmp_path):
    def run(*options, base=shop / "base.img", output=tmp_path / "out/unit.img"):
        return main(["image", *map(str, (base, "-o", output, "--config", shop / "unit.toml", *options))])

    return run


def test_given_debs_need_no_sources_and_each_card_has_its_own_password(image, shop, made, tmp_path, capsys):
    base = make_base(write_tree(tmp_path / "root", base_files("deb file:/nowhere ./\n")), tmp_path / "base.img")
    before = base.read_bytes()
    assert image("--debs", shop / "archive", base=base) == 0
    assert base.read_bytes() == before
    card = read_card(tmp_path / "out/unit.img", tmp_path / "card")
    assert len(list((card / SETUP / "debs").iterdir())) == 5
    assert not (card / SETUP / "authorized_keys").exists()
    assert re.search(r"\): (\S+)", capsys.readouterr().out)[1] not in made[2]


def test_a_card_for_teaching_carries_the_weights_and_the_export_extra(image, shop, tmp_path):
    for need in map(Requirement, metadata.requires("pickglass")):
        if need.marker and need.marker.evaluate({"extra": "export"}):
            make_wheel(shop, need.name, metadata.version(need.name))
    assert image("--teaching") == 0
    card = read_card(tmp_path / "out/unit.img", tmp_path / "card")
    assert all(each.find(card / weights.ON_THE_UNIT.relative_to("/")) for each in weights.ALL)
    assert list((card / SETUP / "wheels").glob("onnx-*"))


@pytest.fixture
def refuses(image, tmp_path, capsys):
    def check(words, *options, **paths):
        output = write_tree(tmp_path / "out", {"unit.img": "the last good image"})
        assert image(*options, **paths) == 2
        assert words in capsys.readouterr().err.splitlines()[-1]
        assert [(path.name, path.read_text()) for path in output.iterdir()] == [("unit.img", "the last good image")]

    return check


@pytest.mark.parametrize(
    ("name", "spoil", "words"),
    [
        ("base.img", lambda _: b"<html>404</html>", "no partition table"),
        ("base.img", lambda content: content[: 12 << 20], "too small"),
        ("base.img", lambda content: content[:462] + bytes(16) + content[478:], "one boot and one root"),
        ("base.img", lambda content: content[: 8 << 20] + bytes(16 << 20), "root partition"),
        ("base.img.xz", lambda content: lzma.compress(content, preset=0)[:-200], "download it again"),
    ],
)
def test_a_damaged_base_is_refused(refuses, shop, tmp_path, name, spoil, words):
    (tmp_path / name).write_bytes(spoil((shop / "base.img").read_bytes()))
    refuses(words, base=tmp_path / name)


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (base_files("", architecture="armhf"), "is for armhf"),
        (base_files("", python="3.9.2-3"), "older than 3.11"),
        ({"etc/alpine-release": "3"}, "no Debian system"),
        (base_files("") | {"etc/pickglass/unit.toml": "format = 1"}, "already holds a unit"),
        (base_files("deb [trusted=yes] file:/nowhere ./\n"), "--debs DIR"),
    ],
)
def test_a_base_of_the_wrong_kind_is_refused(refuses, tmp_path, files, words):
    refuses(words, base=make_base(write_tree(tmp_path / "root", files), tmp_path / "base.img"))


def test_a_full_boot_partition_is_refused(refuses, shop, tmp_path):
    base = make_base(shop / "root", tmp_path / "base.img")
    free = re.search(r"([\d ]+) bytes free", tool("mdir", "-i", f"{base}@@4M"))[1]
    tool("mcopy", "-i", f"{base}@@4M", "-", "::kernel8.img", text="k" * int(free.replace(" ", "")))
    refuses("too small", base=base)


@pytest.mark.parametrize("left_out", ["lgpio", "libcamera"])
def test_given_debs_must_be_complete(refuses, shop, tmp_path, left_out):
    for deb in (shop / "archive").glob("*.deb"):
        if left_out not in deb.name:
            (tmp_path / deb.name).write_bytes(deb.read_bytes())
    refuses(f"python3-{left_out}", "--debs", tmp_path)


def test_wrong_options_are_refused(refuses, shop, tmp_path, monkeypatch):
    cards.new_ssh_key(tmp_path / "key")
    refuses("private key", "--ssh-key", tmp_path / "key")
    refuses("no OpenSSH public key", "--ssh-key", shop / "unit.toml")
    refuses("not a valid host name", "--hostname", "a; reboot")
    refuses("not a valid user name", "--user", "a:0")
    refuses("already uses the name", "--user", "operator")
    refuses("192.0.2.5/24", "--address", "192.0.2.5")
    refuses("lies outside", "--address", "192.0.2.5/24", "--gateway", "198.51.100.1")
    refuses("damaged", "--recipe", shop / "unit.toml")
    refuses("is the base", output=shop / "base.img")
    monkeypatch.setattr("sys.stdin", io.StringIO("short\nlong enough\n"))
    refuses("8 to 63", "--wifi", "hall", "--country", "DE")
    refuses("--country", "--wifi", "hall")


@pytest.mark.skipif(os.geteuid() != 0, reason="dpkg needs root")
@pytest.mark.parametrize("is_given", [False, True])
def test_a_newer_libcamera_takes_the_old_ones_place_and_leaves_apt_whole(image, tmp_path, is_given):
    archive, old, files = tmp_path / "archive", tmp_path / "old", base_files("")
    for folder, version in ((old, "0.5"), (archive, "0.6")):
        make_deb(folder, "libcamera-ipa", version, "all")
        make_deb(folder, f"libcamera{version}", version, "all", f"libcamera-ipa (= {version})")
    make_deb(archive, "python3-picamera2", "0.3.36", "all", "libcamera0.6")
    for name, version in (("numpy", "1:1.24.2-1"), ("lgpio", "0.2.2")):
        make_deb(archive, f"python3-{name}", version, "all")
    root = write_tree(tmp_path / "root", files | {"etc/apt/sources.list": make_archive(archive)})
    tool("dpkg", "--install", *old.iterdir(), environment={"DPKG_ROOT": str(root)})
    assert image(*(("--debs", archive) * is_given), base=make_base(root, tmp_path / "base.img")) == 0

    card = read_card(tmp_path / "out/unit.img", tmp_path / "card")
    step = re.search(r"(?ms)^install_os_packages.*?^}", (card / SETUP / "firmware_config/install.sh").read_text())[0]
    places = {"DPKG_ROOT": str(card), "shipped": str(card / SETUP), "offline": str(card / SETUP)}
    for _ in range(2):  # a first boot that lost its power runs again
        tool("bash", "-ec", f"{step}\ninstall_os_packages", environment=places)
    status = f"Dir::State::status={card}/var/lib/dpkg/status"
    tool("apt-get", "check", "-o", status, "-o", f"Dir={card}", "-o", "Debug::NoLocking=1")
    assert "Package: libcamera0.5" not in (card / "var/lib/dpkg/status").read_text()


def test_a_source_that_the_bases_keys_do_not_vouch_for_is_not_blamed_on_the_network(refuses, tmp_path):
    archive = write_tree(tmp_path / "archive", {"Release": "Suite: unsigned\n"})
    files = base_files(f"deb file:{archive} ./\n")
    refuses("keys do not vouch", base=make_base(write_tree(tmp_path / "root", files), tmp_path / "base.img"))
