"""Who may reach a new card, and under which name: its host name, first user, ssh keys and network."""

import re
import secrets
from dataclasses import dataclass, field
from pathlib import Path

from edge.errors import PickglassError
from export.card.disk import Disk, File, Symlink, Tree
from export.card.network import StaticAddress, WiFi, profile
from export.card.tools import run

_LETTERS = "abcdefghijkmnpqrstuvwx23456789"  # none that look alike, or that a German keyboard swaps


def new_password() -> str:
    return "-".join("".join(secrets.choice(_LETTERS) for _ in range(4)) for _ in range(4))


@dataclass(frozen=True)
class Access:
    hostname: str
    user: str
    ssh_keys: tuple[str, ...] = ()
    wifi: WiFi | None = None
    address: StaticAddress | None = None
    user_password: str = field(default_factory=new_password)
    panel_password: str = field(default_factory=new_password)

    def __post_init__(self) -> None:
        if not re.fullmatch(r"(?!-)[a-zA-Z0-9-]{1,63}(?<!-)", self.hostname):
            raise PickglassError(
                f"{self.hostname!r} is not a valid host name", "use up to 63 letters, digits and inner dashes"
            )
        if not re.fullmatch(r"[a-z][a-z0-9_-]{0,31}", self.user):
            raise PickglassError(
                f"{self.user!r} is not a valid user name", "use small letters, then digits and dashes too"
            )


def read_ssh_keys(path: Path) -> list[str]:
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise PickglassError(f"cannot read {path}: {error.strerror}", "check --ssh-key") from error
    if "PRIVATE KEY" in text or "PuTTY-User-Key" in text:
        raise PickglassError(f"{path} is a private key, which must stay with you", "give its .pub file")
    keys = [line.strip() for line in text.splitlines() if line.strip() and not line.startswith("#")]
    for key in keys or [""]:
        run("ssh-keygen", "-l", "-f", "-", text=key, failure=f"{path} is no OpenSSH public key; give a .pub file")
    return keys


def files(access: Access, disk: Disk, setup: Path) -> Tree:
    """What lies in `setup` is for first-boot.sh, since making a user takes the board's own tools."""
    accounts = [line.split(":") for line in (disk.read("/etc/passwd") + disk.read("/etc/group")).splitlines() if line]
    if access.user in {"pickglass", "gpio", "input", *(name for name, _, number, *_ in accounts if number != "1000")}:
        raise PickglassError(f"the system already uses the name {access.user!r}", "give another --user")
    hashed = run("openssl", "passwd", "-6", "-stdin", text=access.user_password, failure="openssl failed ({})")
    answers = [access.user, hashed.strip(), access.wifi.country if access.wifi else ""]
    hosts = [line for line in disk.read("/etc/hosts").splitlines() if not line.startswith("127.0.1.1")]
    tree: Tree = {
        setup / "answers": _lines(answers, 0o600),
        Path("/etc/hostname"): _lines([access.hostname]),
        Path("/etc/hosts"): _lines([*hosts, f"127.0.1.1\t{access.hostname}"]),
        # Raspberry Pi OS would ask for a user on the screen, and cloud-init would undo these settings.
        Path("/etc/systemd/system/userconfig.service"): Symlink("/dev/null"),
        Path("/etc/cloud/cloud-init.disabled"): File(b""),
    }
    if access.ssh_keys:
        tree[setup / "authorized_keys"] = _lines(list(access.ssh_keys), 0o600)
        tree[Path("/etc/ssh/sshd_config.d/10-pickglass.conf")] = _lines(["PasswordAuthentication no"])
    if access.wifi or access.address:
        connection = _lines(profile(access.wifi, access.address), 0o600)
        tree[Path("/etc/NetworkManager/system-connections/pickglass.nmconnection")] = connection
    return tree


def _lines(lines: list[str], mode: int = 0o644) -> File:
    return File("".join(f"{line}\n" for line in lines).encode(), mode)
