"""`deploy` against a real sshd on loopback, with throw-away keys."""

import getpass
import os
import select
import socket
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import pytest

from edge.cli import main
from edge.recipe.store import RecipeStore
from tests.boards import running, small_recipe, wait_for, write_unit
from tests.cards import needs, new_ssh_key

pytestmark = needs("ssh", "sshd")


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The port, and a client's settings that reach it as `unit`."""
    folder = tmp_path_factory.mktemp("sshd")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    host_key, user_key = new_ssh_key(folder / "host"), new_ssh_key(folder / "user")
    (folder / "known").write_text(f"unit {host_key.read_text()}")
    # The launcher's exit status tells a test when the far end has finished.
    (folder / "pickglass").write_text(
        f'#!/bin/sh\n"{sys.executable}" -m edge "$@"\nstatus=$?\necho $status >~/ended\nexit $status\n'
    )
    (folder / "pickglass").chmod(0o755)
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {user_key}\nPidFile none\n"
        f"AuthenticationMethods publickey\nStrictModes no\nPermitUserRC no\nSetEnv PATH={folder} HOME={folder}\n"
    )
    (folder / "ssh_config").write_text(
        f"Host unit\n Port {port}\nHost *\n HostName 127.0.0.1\n HostKeyAlias unit\n User {getpass.getuser()}\n"
        f" IdentityFile {folder}/user\n IdentitiesOnly yes\n UserKnownHostsFile {folder}/known\n BatchMode yes\n"
        " KexAlgorithms curve25519-sha256\n"
    )
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # as root it will not start without
    with subprocess.Popen(["/usr/sbin/sshd", "-D", "-e", "-f", folder / "sshd_config"]) as sshd:
        try:
            wait_for(lambda: answers(port))
            yield port, folder / "ssh_config"
        finally:
            sshd.terminate()


@pytest.fixture
def deploy(server, tmp_path, capfd):
    """Sends a recipe, or with None rolls back. Gives the status and all that was said."""

    def run(recipe, name="cloth", host="unit"):
        path = tmp_path / f"{name}.recipe"
        if recipe:
            recipe.save(path)
        options = ["--ssh-config", str(server[1]), "--config", str(tmp_path / "unit.toml")]
        status = main(["deploy", *options, *(("--", str(path)) if recipe else ("--rollback",)), host])
        return status, "".join(capfd.readouterr())

    return run


@pytest.fixture
def store(tmp_path):
    store = RecipeStore(tmp_path / "pickglass-data")
    store.activate(store.add("old", small_recipe(1)))
    return store


def test_a_running_unit_swaps_and_rolls_back(deploy, tmp_path):
    with running(write_unit(tmp_path), "no recipe") as status:
        assert deploy(None)[0] == 2
        for version in (1, 2):
            code, said = deploy(small_recipe(version))
            assert (code, status().recipe.digest) == (0, small_recipe(version).digest)
            assert "is live" in said
        assert deploy(None)[0] == 0
        assert status().recipe.digest == small_recipe(1).digest


def test_a_stopped_unit_takes_it_for_its_next_start_and_any_name_stays_text(deploy, store, tmp_path):
    write_unit(tmp_path)
    name = "-é 'a' \"b\" $(echo c) `echo d`; *"
    code, said = deploy(small_recipe(2), name)
    assert (code, store.active().name) == (0, name)
    assert "next start" in said
    assert store.load(store.active()).digest == small_recipe(2).digest


def test_a_recipe_over_the_budget_is_refused_with_the_figures(deploy, store, tmp_path):
    write_unit(tmp_path, budget_ms=0.001)
    code, said = deploy(small_recipe(2))
    assert code == 2
    assert "budget of 0.001 ms" in said
    assert [stored.name for stored in store.all()] == [store.active().name] == ["old"]


def test_a_cut_transfer_changes_nothing(deploy, server, store, tmp_path):
    write_unit(tmp_path)
    ended = server[1].with_name("ended")
    ended.unlink(missing_ok=True)
    recipe = small_recipe(2)
    large = replace(recipe, files={**recipe.files, "ballast": os.urandom(1 << 20)})
    with socket.create_server(("127.0.0.1", 0)) as listener:
        relay = threading.Thread(target=relay_until_cut, args=(listener, server[0], 300_000), daemon=True)
        relay.start()
        code, said = deploy(large, host=f"ssh://relay:{listener.getsockname()[1]}")
    assert code == 2
    assert "deploy again" in said
    assert wait_for(lambda: ended.exists() and ended.read_text().strip()) != "0"
    assert [stored.name for stored in store.all()] == [store.active().name] == ["old"]
    assert deploy(large)[0] == 0
    assert store.active().digest == large.digest


def relay_until_cut(listener, port, budget):
    with listener.accept()[0] as client, socket.create_connection(("127.0.0.1", port)) as sshd:
        while budget > 0:
            for source in select.select([client, sshd], [], [])[0]:
                chunk = source.recv(4096)
                (sshd if source is client else client).sendall(chunk)
                budget -= len(chunk) or budget


def test_a_host_is_never_read_as_an_option(deploy):
    code, said = deploy(small_recipe(), host="-V")
    assert code == 2
    assert "ssh to -V failed" in said


def test_a_damaged_file_is_not_sent(server, tmp_path, capsys):
    (tmp_path / "cut.recipe").write_bytes(small_recipe().to_bytes()[:-50])
    assert main(["deploy", "--ssh-config", str(server[1]), str(tmp_path / "cut.recipe"), "unit"]) == 2
    assert capsys.readouterr().err.startswith(f"pickglass: recipe {tmp_path / 'cut.recipe'} is damaged")
