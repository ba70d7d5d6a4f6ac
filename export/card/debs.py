"""Finds the OS packages that a base image lacks, with the workstation's apt working on the base's own state."""

import re
from dataclasses import dataclass
from email.parser import HeaderParser
from pathlib import Path

from edge.board import SHIPPED
from edge.errors import PickglassError
from export.card.disk import Disk
from export.card.tools import run

STATUS = "/var/lib/dpkg/status"
_SOURCES = ("/etc/apt", "/usr/share/keyrings")
_KEY_POLICY = "/usr/share/apt/default-sequoia.config"
# Bookworm's apt takes a key that has signed itself with SHA-1, as Raspberry Pi's had. An archive's own signature is
# held to another rule, and still may not use SHA-1.
BOOKWORM_KEY_POLICY = '[hash_algorithms]\nsha1.second_preimage_resistance = "always"\n'
_SIGNATURE_TROUBLE = re.compile(r"signature|is not signed|NO_PUBKEY|sqv", re.IGNORECASE)


@dataclass(frozen=True)
class Package:
    version: str
    architecture: str
    installed_bytes: int


@dataclass(frozen=True)
class PackageChanges:
    """The .deb files to install, and the base's packages that must make way for them."""

    debs: list[Path]
    removals: list[str]


def installed(disk: Disk) -> dict[str, Package]:
    return _packages([entry for entry in disk.read(STATUS).split("\n\n") if " ok installed" in entry])


def describe(debs: list[Path]) -> dict[str, Package]:
    failure = "a package is damaged ({}); fetch it again"
    return _packages([run("dpkg-deb", "--field", deb, failure=failure) for deb in debs])


def gather(disk: Disk, architecture: str, given: Path | None, folder: Path) -> PackageChanges:
    """Every .deb that the install step needs: those in `given`, or else from the base's sources."""
    wanted = (SHIPPED / "firmware_config/packages.txt").read_text().split()
    environment = _apt_root(disk, architecture, folder)
    install = ("apt-get", "install", "--yes", "--no-install-recommends", "--no-upgrade")
    if given:
        debs = sorted(path.resolve() for path in given.glob("[!.]*.deb"))
        if not debs:
            raise PickglassError(f"{given} holds no .deb files", "give the folder that holds them")
        cure = "add the missing ones, or leave out --debs to fetch them"
        lacking = [name for name in wanted if name not in {*installed(disk), *describe(debs)}]
        if lacking:
            raise PickglassError(f"neither the base nor {given} has {', '.join(lacking)}", cure)
        failure = f"the packages in {given} will not install on this base ({{}}); {cure}"
        plan = run(*install[:-1], "--simulate", *debs, failure=failure, environment=environment)
        return PackageChanges(debs, _removals(plan))
    _borrow_sources(disk, folder)
    failure = "cannot fetch OS packages from the base's apt sources ({}); check the network, or give --debs DIR"
    try:
        run("apt-get", "update", "--error-on=any", failure="{}", environment=environment)
    except PickglassError as error:
        if _SIGNATURE_TROUBLE.search(error.cause):
            cause = f"the base's keys do not vouch for its apt sources ({error.cause})"
            raise PickglassError(cause, "check this computer's clock, take a newer base, or give --debs DIR") from error
        raise PickglassError(failure.replace("{}", error.cause)) from error
    plan = run(*install, "--simulate", *wanted, failure=failure, environment=environment)
    run(*install, "--download-only", *wanted, failure=failure, environment=environment)
    return PackageChanges(sorted((folder / "var/cache/apt/archives").glob("*.deb")), _removals(plan))


def _removals(simulation: str) -> list[str]:
    return re.findall(r"(?m)^Remv (\S+)", simulation)


def _packages(entries: list[str]) -> dict[str, Package]:
    return {
        fields["Package"]: Package(
            fields["Version"], fields["Architecture"], 1024 * int(fields.get("Installed-Size", "0"))
        )
        for fields in (HeaderParser().parsestr(entry.strip()) for entry in entries)
    }


def _apt_root(disk: Disk, architecture: str, folder: Path) -> dict[str, str]:
    """An apt with the base's packages and rules for keys, the workstation's proxy, and the hooks of neither."""
    for name in ("var/lib/dpkg", "var/lib/apt/lists/partial", "var/cache/apt/archives/partial", "no-hooks"):
        (folder / name).mkdir(parents=True)
    (folder / STATUS.lstrip("/")).write_text(disk.read(STATUS))
    settings = {
        "Dir": folder,
        "Dir::State::status": folder / STATUS.lstrip("/"),
        "Dir::Etc::parts": folder / "no-hooks",
        "Dir::Etc::main": folder / "no-hooks/none",
        "APT::Architecture": architecture,
        "APT::Architectures": architecture,
        "APT::Sandbox::User": "root",  # apt's own user cannot enter the scratch folder
        "Acquire::Languages": "none",
    }
    proxy = run("apt-config", "dump", "Acquire::http", "Acquire::https", failure="apt's settings are unreadable ({})")
    (folder / "apt.conf").write_text(proxy + "".join(f'{key} "{value}";\n' for key, value in settings.items()))
    (folder / "key-policy").write_text(disk.read(_KEY_POLICY) or BOOKWORM_KEY_POLICY)
    return {"APT_CONFIG": str(folder / "apt.conf"), "APT_SEQUOIA_CRYPTO_POLICY": str(folder / "key-policy")}


def _borrow_sources(disk: Disk, folder: Path) -> None:
    for path in _SOURCES:
        disk.extract(path, folder)
    for sources in [folder / "etc/apt/sources.list", *folder.glob("etc/apt/sources.list.d/*")]:
        if sources.is_file() and not sources.is_symlink():
            # A source names its key by a full path, which must lead to the base's copy of that key.
            text = re.sub(rf"(?<![\w/])(?=({'|'.join(_SOURCES)})/)", f"{folder}", sources.read_text())
            sources.write_text(re.sub(r"(?<=\s)file:", "copy:", text))  # apt leaves a `file:` package where it is
