"""The life of one card under real systemd, in order. Run by tests/rigs/vm."""

import os
import re
import shutil
import subprocess
from ipaddress import IPv4Interface
from pathlib import Path

import pytest

from edge.cli import main
from export.card.access import Access, read_ssh_keys
from export.card.build import Card, build
from export.card.network import StaticAddress
from export.teaching.teach import Options, teach
from tests.cards import make_base, new_ssh_key
from tests.rigs.machine import VirtualMachine
from tests.rigs.stand_in import stand_in_root
from tests.weaving import write_frames

GATE, READY, HEARTBEAT, RESET = 17, 27, 26, 25
# Emulation is slow, so the line is too.
UNIT = f"""
budget_ms = 3000
workers = 1
camera = {{ kind = "simulated", fps = 1, size = [160, 120], timeout_ms = 20000 }}
gate = [{{ pin = {GATE}, action = "pass", delay_ms = 3500, pulse_ms = 300 }}]
signals = {{ ready = {READY}, heartbeat = {HEARTBEAT} }}
inputs = {{ reset = {RESET} }}
panel = {{}}
"""
PINS = "/sys/devices/platform/gpio-sim.0/gpiochip1"  # not the 0 or 4 that gpiozero would take
TRACING = "/sys/kernel/tracing"
DATA = "/var/lib/pickglass"
IS_READY = f"grep -q 1 {PINS}/sim_gpio{READY}/value"


@pytest.fixture(scope="module")
def recipes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recipes")
    for seed, name in enumerate(("first", "deployed", "copied")):
        frames = write_frames(folder / name, size=(160, 120), seed=seed)
        teach(frames, Options(["projection"])).save(folder / f"{name}.recipe")
    return folder


@pytest.fixture(scope="module")
def unit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("card")
    keys = tuple(read_ssh_keys(new_ssh_key(folder / "key")))
    access = Access("line-3", "fitter", keys, address=StaticAddress(IPv4Interface("10.0.2.15/24")))
    (folder / "unit.toml").write_text(UNIT)
    base = make_base(stand_in_root(folder), folder / "base.img", root_mb=1200, boot_mb=16)
    shutil.rmtree(folder / "root")
    card = Card(base, folder / "unit.toml", {}, access, architecture="amd64")
    build(card, folder / "unit.img", print)
    card.base.unlink()
    kernel = Path(os.environ["PICKGLASS_VM_ROOT"], "boot")
    machine = VirtualMachine(folder / "unit.img", kernel, folder / "key", access.user_password, access.user)
    try:
        machine.power_on()
        # A second name for the packages, which the first boot deletes, lets a later test install again.
        machine.root("cp -al /opt/pickglass-setup /opt/kept")
        yield machine
        print(machine.root("journalctl --no-pager -n 150 -u 'pickglass*'"))
    finally:
        machine.cut_power()
        (folder / "unit.img").unlink()


def service(unit, key):
    return unit.root(f"systemctl show --value --property {key} pickglass")


def deploy(unit, *words):
    return main(["deploy", "--ssh-config", str(unit.ssh_config), *map(str, words), "unit"])


def python(unit, code):
    as_user = "runuser -u pickglass --"
    return unit.root(f"cd $({as_user} mktemp -d); {as_user} /opt/pickglass/current/bin/python - <<'END'\n{code}\nEND")


def live_recipe(unit):
    unit.wait_for(IS_READY)
    imports = "from edge.board import CONFIG, switching\nfrom edge.config.reader import load_config\n"
    return python(unit, imports + "print(switching.running_status(load_config(CONFIG)).recipe.name)")


def pin_trace(unit, script):
    """The (pin, level) pairs that the kernel saw driven while `script` ran."""
    lines = unit.root(f"echo >{TRACING}/trace; echo 1 >{TRACING}/events/gpio/enable\n{script}\ncat {TRACING}/trace")
    first = int(re.search(r"gpiochip1: GPIOs (\d+)-", unit.root("cat /sys/kernel/debug/gpio"))[1])
    return [(int(pin) - first, int(level)) for pin, level in re.findall(r"gpio_value: (\d+) set (\d)", lines)]


def test_the_first_boot_installs_with_no_network(unit):
    unit.wait_for("test ! -e /opt/pickglass-setup || systemctl is-failed pickglass-first-boot")
    unit.root("test ! -e /opt/pickglass-setup; systemctl is-active pickglass; apt-get check")
    assert unit.root("hostname; id -un 1000").split() == ["line-3", "fitter"]
    assert python(unit, "import numpy; print(numpy.__file__)").startswith("/usr/lib/python3/dist-packages")
    assert unit.root(f"ps -o user:20= -p {service(unit, 'MainPID')}") == "pickglass"


def test_with_no_recipe_it_waits_and_says_so(unit):
    unit.wait_for("systemctl show --property StatusText pickglass | grep -i 'no recipe'")
    unit.root(f"! {IS_READY}")


def test_systemd_finds_nothing_to_fault(unit):
    assert unit.root("systemd-analyze verify --recursive-errors=no pickglass.service 2>&1") == ""
    print(unit.root("systemd-analyze security --threshold=30 pickglass.service").splitlines()[-1])


def test_a_deployed_recipe_makes_it_ready(unit, recipes):
    assert deploy(unit, recipes / "first.recipe") == 0
    assert live_recipe(unit) == "first"
    assert unit.root(f"chrt --pid {service(unit, 'MainPID')}").count("SCHED_FIFO") == 1


def test_real_lgpio_drives_the_pins(unit):
    trace = pin_trace(unit, "sleep 15")
    for pin in (GATE, HEARTBEAT):
        assert trace.count((pin, 1)) >= 3
        assert trace.count((pin, 0)) >= 3


def test_the_panel_and_doctor_work_inside_the_sandbox(unit):
    unit.wait_for("python3 -c \"import urllib.request as web; web.urlopen('http://127.0.0.1:8080/login')\"")
    doctor = "runuser -u fitter -- pickglass doctor --report report.txt"
    report = unit.root(f"cd /home/fitter; {doctor} || true; cat report.txt")
    assert set(re.findall(r"^FAIL +(\w+)", report, re.M)) <= {"budget"}, "only the emulation's speed may fall short"
    assert all(words in report for words in ("holds its pins", "1 pinctrl-rp1", "Started pickglass.service"))
    assert "This failed" not in report


def test_the_watchdog_restarts_a_frozen_controller(unit):
    frozen, restarts = service(unit, "MainPID"), int(service(unit, "NRestarts"))
    unit.root(f"kill -STOP {frozen}")
    unit.wait_for(f"test ! -e /proc/{frozen} && systemctl is-active pickglass && {IS_READY}")
    assert int(service(unit, "NRestarts")) == restarts + 1
    unit.root("journalctl -u pickglass | grep \"Failed with result 'watchdog'\"")


def test_the_stop_hook_lowers_every_output_after_sigkill(unit):
    hold = "/run/systemd/system/pickglass.service.d"
    unit.root(f"mkdir {hold}; printf '[Service]\\nRestart=no' >{hold}/hold.conf; systemctl daemon-reload")
    script = f"""kill -STOP {service(unit, "MainPID")}; echo >{TRACING}/trace
        systemctl kill --signal KILL pickglass; until systemctl --quiet is-failed pickglass; do sleep 1; done"""
    assert set(pin_trace(unit, script)) == {(GATE, 0), (READY, 0), (HEARTBEAT, 0)}
    assert "code=exited ; status=0" in service(unit, "ExecStopPost")
    unit.root(f"rm -r {hold}; systemctl daemon-reload")


def test_doctor_pulses_outputs_while_the_unit_is_stopped(unit):
    trace = pin_trace(unit, "pickglass doctor --pulse-outputs")
    assert [pin for pin, level in trace if level] == [GATE, READY, HEARTBEAT]


def test_real_lgpio_reports_the_edges_of_an_input(unit):
    unit.root(f"chmod a+w {PINS}/sim_gpio{RESET}/pull")
    listen = f"""
import pathlib, queue
from edge.board import CONFIG
from edge.config.reader import load_config
from edge.gpio.pins import Pins
edges = queue.SimpleQueue()
with Pins(load_config(CONFIG), lambda *edge: edges.put(edge)):
    for pull in ("pull-up", "pull-down"):
        pathlib.Path("{PINS}/sim_gpio{RESET}/pull").write_text(pull)
        print(*edges.get(timeout=60)[:2])"""
    assert python(unit, listen).splitlines() == ["reset True", "reset False"]


def test_a_recipe_on_the_boot_partition_goes_live_at_the_next_start(unit, recipes):
    subprocess.run(["scp", "-F", unit.ssh_config, recipes / "copied.recipe", "unit:/tmp"], check=True)
    unit.root("cp /tmp/copied.recipe /boot/firmware; sync; systemctl start pickglass")
    assert live_recipe(unit) == "copied"


def test_a_power_cut_loses_no_recipe_and_leaves_the_history_readable(unit, recipes):
    count = (
        "import sqlite3\n"
        f"history = sqlite3.connect('{DATA}/history/history.db')\n"
        "assert history.execute('pragma integrity_check').fetchall() == [('ok',)]\n"
        "print(*history.execute('select count(*) from outcomes').fetchone())"
    )
    stored = int(python(unit, count))
    assert stored > 10
    assert deploy(unit, recipes / "deployed.recipe") == 0
    unit.cut_power()
    unit.power_on()
    assert live_recipe(unit) == "deployed"
    assert int(python(unit, count)) >= stored
    unit.root("journalctl --boot -1 -u pickglass | grep \"Failed with result 'watchdog'\"")
    assert deploy(unit, "--rollback") == 0
    assert live_recipe(unit) == "copied"


def test_installing_again_keeps_everything(unit):
    state = f"cat /etc/pickglass/unit.toml /boot/firmware/*.txt {DATA}/passwords.json; ls {DATA}/recipes"
    before = unit.root(state)
    unit.root("bash /opt/kept/firmware_config/install.sh --offline /opt/kept")
    assert unit.root(state) == before
    assert len(unit.root("ls -d /opt/pickglass/release-*").split()) == 1
    assert live_recipe(unit) == "copied"


def test_no_secret_is_open_to_other_users(unit):
    secrets = f"/etc/pickglass/unit.toml {DATA}/passwords.json /etc/NetworkManager/system-connections/pickglass.*"
    unit.root(f"for file in {secrets}; do test -e $file; if runuser -u nobody -- test -r $file; then exit 1; fi; done")


def test_uninstalling_leaves_only_settings_and_data(unit):
    unit.root("/opt/pickglass/install.sh --uninstall")
    left = unit.root("find /etc /opt /usr/local /boot/firmware -path /opt/kept -prune -o -name '*pickglass*' -print")
    assert sorted(Path(path).name for path in left.split()) == [
        "10-pickglass.conf",
        "pickglass",
        "pickglass-data",
        "pickglass.nmconnection",
    ]
    unit.root(f"! grep pickglass /boot/firmware/config.txt && ! pgrep -u pickglass && ls {DATA}/recipes/*.recipe")
