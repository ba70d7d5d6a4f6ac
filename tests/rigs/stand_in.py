"""An x86 Debian root that stands in for Raspberry Pi OS, from what tests/rigs/vm has built."""

import os
import shutil
import subprocess
from pathlib import Path

from tests.cards import make_archive, make_deb, write_tree

GPIO_SIM = """
[Unit]
Before=pickglass.service pickglass-first-boot.service
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=sh -ec 'modprobe configfs; insmod /opt/irq_sim.ko; insmod /opt/gpio-sim.ko; cd /sys/kernel/config/gpio-sim; \\
    mkdir -p pi/other pi/bank; echo 28 >pi/bank/num_lines; echo pinctrl-rp1 >pi/bank/label; echo 1 >pi/live'
"""
PLAY_A_PI_5 = "\nimport gpiozero.pins.local\ngpiozero.pins.local.LocalPiFactory._get_revision = lambda _: 0xD04170\n"


def stand_in_root(folder):
    """Debian as Pi OS ships: a locked user 1000, no host keys, ssh off, an old libcamera, and an archive."""
    built, root = Path(os.environ["PICKGLASS_VM_BUILT"]), folder / "root"
    subprocess.run(["cp", "-a", os.environ["PICKGLASS_VM_ROOT"], root], check=True)
    lgpio = shutil.copytree(built / "lgpio", folder / "lgpio/usr/lib/python3/dist-packages") / "lgpio.py"
    lgpio.write_text(lgpio.read_text() + PLAY_A_PI_5)
    make_deb(folder / "archive", "python3-lgpio", "0.2.2", "amd64", tree=folder / "lgpio")
    make_deb(folder / "archive", "python3-picamera2", "0.3", "all", depends="python3-numpy, libcamera0.6")
    for place, version in ((root / "opt/old", "0.5"), (folder / "archive", "0.6")):
        make_deb(place, "libcamera-ipa", version, "all")
        make_deb(place, f"libcamera{version}", version, "all", depends=f"libcamera-ipa (= {version})")
    mirror = (root / "etc/apt/sources.list").read_text().split()[1]
    debian = f"Types: deb\nURIs: {mirror}\nSuites: trixie\nComponents: main\n"
    files = {
        "etc/apt/sources.list.d/debian.sources": debian + "Signed-By: /usr/share/keyrings/debian-archive-keyring.pgp\n",
        "etc/apt/sources.list": make_archive(folder / "archive"),
        "etc/fstab": "/dev/vda2 / ext4 defaults,noatime 0 1\n/dev/vda1 /boot/firmware vfat defaults 0 0\n",
        "usr/lib/systemd/journald.conf.d/40-rpi-volatile-storage.conf": "[Journal]\nStorage=volatile\n",
        "etc/systemd/system/gpio-sim.service": GPIO_SIM,
    }
    write_tree(root, files)
    for module in built.glob("modules/*.ko"):
        shutil.copy(module, root / "opt")
    prepare = """useradd --uid 1000 --create-home --shell /usr/sbin/nologin pi; mkdir /boot/firmware
        dpkg --install /opt/old/*.deb >/dev/null; rm -r /opt/old
        rm /etc/ssh/ssh_host_*; systemctl --quiet disable ssh; systemctl --quiet add-wants multi-user.target gpio-sim"""
    subprocess.run(["chroot", root, "sh", "-ec", prepare], check=True)
    return root
