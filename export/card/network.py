"""Wi-Fi and a static address, as a NetworkManager profile."""

import hashlib
import re
import uuid
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Interface

from edge.errors import PickglassError


@dataclass(frozen=True)
class WiFi:
    ssid: str
    key: str
    country: str

    def __post_init__(self) -> None:
        if not 1 <= len(self.ssid.encode()) <= 32:
            raise PickglassError("a Wi-Fi name has 1 to 32 bytes", "check --wifi")
        if not (8 <= len(self.key.encode()) <= 63 or re.fullmatch("[0-9a-fA-F]{64}", self.key)):
            raise PickglassError("a Wi-Fi key has 8 to 63 characters, or 64 hex digits", "check the key")
        if not re.fullmatch("[A-Z]{2}", self.country):
            raise PickglassError(
                "a Pi keeps its radio off until it knows the country", "give two letters: --country DE"
            )

    @property
    def psk(self) -> str:
        """WPA's own digest of the key, which needs no escaping and keeps the typed words off the card."""
        if len(self.key) == 64:
            return self.key
        return hashlib.pbkdf2_hmac("sha1", self.key.encode(), self.ssid.encode(), 4096, 32).hex()


@dataclass(frozen=True)
class StaticAddress:
    interface: IPv4Interface
    gateway: IPv4Address | None = None
    dns: IPv4Address | None = None

    def __post_init__(self) -> None:
        if self.interface.network.prefixlen == 32:
            raise PickglassError("the address lacks its network's size", f"write it as {self.interface.ip}/24")
        if self.gateway and self.gateway not in self.interface.network:
            raise PickglassError(f"gateway {self.gateway} lies outside {self.interface.network}", "check both")


def profile(wifi: WiFi | None, address: StaticAddress | None) -> list[str]:
    """The address is the radio's if there is Wi-Fi, and the cable's if not."""
    lines = ["[connection]", "id=pickglass", f"uuid={uuid.uuid4()}", f"type={'wifi' if wifi else 'ethernet'}"]
    lines += ["autoconnect-priority=10", "autoconnect-retries=0"]
    if wifi:
        ssid = "".join(f"{byte};" for byte in wifi.ssid.encode())  # as numbers, any name stays a name
        lines += ["[wifi]", f"ssid={ssid}", "powersave=2", "[wifi-security]", "key-mgmt=wpa-psk", f"psk={wifi.psk}"]
    lines += ["[ipv4]", f"method={'manual' if address else 'auto'}"]
    if address:
        lines.append(f"address1={address.interface}" + (f",{address.gateway}" if address.gateway else ""))
        if server := address.dns or address.gateway:
            lines.append(f"dns={server};")
    return lines
