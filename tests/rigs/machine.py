"""A card image under QEMU. Its only link is an ssh port on the workstation's loopback; it can reach nothing."""

import socket
import subprocess
import time

PATIENCE_S = 1200


class VirtualMachine:
    def __init__(self, image, kernel_folder, key, sudo_password, user):
        self._image, self._kernel_folder, self._sudo_password = image, kernel_folder, sudo_password
        self.console = image.with_name("console.log")
        self.ssh_config = image.with_name("ssh_config")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        self.ssh_config.write_text(
            f"Host unit\n HostName 127.0.0.1\n Port {self._port}\n User {user}\n IdentityFile {key}\n"
            f" UserKnownHostsFile {image.with_name('known_hosts')}\n StrictHostKeyChecking accept-new\n"
            " IdentitiesOnly yes\n BatchMode yes\n ConnectTimeout 20\n LogLevel ERROR\n"
        )

    def power_on(self):
        kernel, initrd = (next(self._kernel_folder.glob(name)) for name in ("vmlinuz-*", "initrd.img-*"))
        self._qemu = subprocess.Popen(
            [
                *("qemu-system-x86_64", "-accel", "tcg", "-cpu", "Westmere", "-m", "2048", "-smp", "2"),
                *("-display", "none", "-vga", "none", "-serial", f"file:{self.console}", "-device", "virtio-rng-pci"),
                *("-nic", f"user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:{self._port}-:22"),
                *("-kernel", kernel, "-initrd", initrd, "-append", "root=/dev/vda2 rw console=ttyS0 quiet"),
                *("-drive", f"file={self._image},format=raw,if=virtio"),
            ]
        )
        deadline = time.monotonic() + PATIENCE_S
        while self._try("true").returncode:
            assert self._qemu.poll() is None and time.monotonic() < deadline, f"no login; see {self.console}"
            time.sleep(3)

    def cut_power(self):
        """What the guest had not yet written is lost, as on a real board."""
        self._qemu.kill()
        self._qemu.wait()

    def root(self, script):
        """The output of a script that must succeed."""
        result = self._try(script)
        assert result.returncode == 0, f"{script}\n{result.stdout}{result.stderr}"
        return result.stdout.strip()

    def wait_for(self, condition):
        self.root(f"until {condition}; do ((SECONDS < {PATIENCE_S})); sleep 3; done")

    def _try(self, script):
        command = ["ssh", "-F", self.ssh_config, "unit", "sudo --stdin --prompt= bash -e"]
        # The braces make bash read the whole script before any command in it can read standard input.
        text = f"{self._sudo_password}\n{{\n{script}\n}} </dev/null\n"
        return subprocess.run(command, input=text, capture_output=True, text=True, timeout=2 * PATIENCE_S)
