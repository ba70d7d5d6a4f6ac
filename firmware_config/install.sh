#!/usr/bin/env bash
# Makes this Raspberry Pi an inspection unit. Run it again at any time: settings, recipes and history stay.
#
#     sudo firmware_config/install.sh [--config unit.toml] [--offline DIR]
#     sudo /opt/pickglass/install.sh --uninstall
#
# --config     the unit's settings; without it, those already installed, or else the annotated example
# --offline    take every package from DIR/debs and DIR/wheels, and use no network
# --uninstall  remove the program and the service; /etc/pickglass and /var/lib/pickglass stay
set -euo pipefail
umask 022
export DEBIAN_FRONTEND=noninteractive

shipped=$(dirname "$(dirname "$(readlink -f "$0")")")
home=/opt/pickglass
settings=/etc/pickglass/unit.toml
data=/var/lib/pickglass
files=( # mode, source, place
    "644 systemd/pickglass.service /etc/systemd/system/pickglass.service"
    "644 systemd/journald.conf /etc/systemd/journald.conf.d/60-pickglass.conf"
    "644 systemd/watchdog.conf /etc/systemd/system.conf.d/60-pickglass.conf"
    "644 systemd/sysusers.conf /etc/sysusers.d/pickglass.conf"
    "644 firmware_config/udev.rules /etc/udev/rules.d/60-pickglass.rules"
    "440 firmware_config/sudoers /etc/sudoers.d/pickglass"
    "755 firmware_config/launcher.sh /usr/local/bin/pickglass"
    "755 firmware_config/install.sh $home/install.sh"
)

fail() { echo "install.sh: $1" >&2; exit 2; }
is_booted() { [[ -d /run/systemd/system ]]; } # not so while an image is being built

install_os_packages() {
    local apt=(apt-get --yes --no-install-recommends -o DPkg::Lock::Timeout=300 -o Dpkg::Options::=--force-confold)
    local wanted
    mapfile -t wanted <"$shipped/firmware_config/packages.txt"
    if [[ $offline ]]; then
        compgen -G "$offline/debs/*.deb" >/dev/null || return 0
        # dpkg itself, as apt will not go on from a first boot that lost its power half way.
        # A new libcamera cannot stand beside the old one, so `image` lists what apt would remove.
        if [[ -s $offline/debs/remove ]]; then xargs --arg-file "$offline/debs/remove" dpkg --force-depends --remove; fi
        dpkg --force-confold --force-depends --auto-deconfigure --refuse-downgrade --unpack "$offline"/debs/*.deb
        dpkg --force-confold --configure --pending
    elif [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "${wanted[@]}" 2>&1 | sort -u) != installed ]]; then
        "${apt[@]}" update
        "${apt[@]}" install "${wanted[@]}"
    fi
}

# Each install gets a folder of its own, so that one that fails leaves the last one running.
install_program() {
    python3 -m venv --system-site-packages "$release"
    if [[ $offline ]]; then
        "$release/bin/pip" install --quiet --no-index --no-deps --ignore-installed "$offline"/wheels/*.whl
    else
        # picamera2 was built against the OS's numpy, and breaks under another.
        "$release/bin/pip" install --quiet --prefer-binary --no-cache-dir "$shipped" \
            "numpy==$(python3 -I -c 'import numpy; print(numpy.__version__)')"
    fi
}

install_files() {
    local file mode source place
    for file in "${files[@]}"; do
        read -r mode source place <<<"$file"
        install -D --mode "$mode" "$shipped/$source" "$place"
    done
    systemd-sysusers pickglass.conf
    [[ ${SUDO_USER:-root} == root ]] || usermod --append --groups pickglass "$SUDO_USER"
    install -d --mode 750 "$data"
    chown -R pickglass: "$data"
    chown root:pickglass /etc/pickglass
    # This is where the data goes when unit.toml does not say.
    ln -sfT "$data" /etc/pickglass/pickglass-data
}

start() {
    udevadm control --reload
    udevadm trigger --subsystem-match gpio --subsystem-match dma_heap --settle
    systemctl daemon-reexec
    systemctl restart systemd-journald.service
    journalctl --flush
    systemctl restart pickglass.service || fail "the unit did not start; see why with: journalctl -u pickglass"
}

install_unit() {
    [[ $offline || -f $shipped/pyproject.toml ]] || fail "run the install.sh of a pickglass source folder"
    [[ $(getconf LONG_BIT) == 64 ]] || fail "this OS is 32-bit; flash the 64-bit Raspberry Pi OS Lite"
    [[ -f /boot/firmware/config.txt ]] || fail "there is no /boot/firmware/config.txt; use Raspberry Pi OS Bookworm or later"
    [[ $config || ! -f $settings ]] || config=$settings
    config=${config:-$shipped/firmware_config/unit.toml}
    [[ -f $config ]] || fail "there is no file $config; check --config"

    install_os_packages
    mkdir -p "$home"
    release=$(mktemp -d "$home/release-XXXXXX")
    chmod 755 "$release"
    trap 'rm -rf "$release"' EXIT
    install_program
    install -d --mode 750 /etc/pickglass # unit.toml may hold a broker's password
    "$release/bin/python" -I -m edge.board.settings "$config"
    install_files
    sync
    # A running unit must not see its code change, or go.
    if is_booted && systemctl --quiet is-active pickglass.service; then systemctl stop pickglass.service; fi
    trap - EXIT
    ln -sfT "$release" "$home/current"
    find "$home" -maxdepth 1 -name 'release-*' ! -path "$release" -exec rm -rf {} +
    systemctl --quiet enable pickglass.service
    sync
    if is_booted; then start; fi
    echo "pickglass is installed. Check it with: pickglass doctor"
}

uninstall_unit() {
    local file
    if [[ -f /etc/systemd/system/pickglass.service ]]; then systemctl --quiet disable --now pickglass.service; fi
    for file in "${files[@]}"; do rm -f "${file##* }"; done
    sed -i '/^include pickglass\.txt\s*$/d' /boot/firmware/config.txt
    rm -rf "$home" /boot/firmware/pickglass.txt /etc/modprobe.d/pickglass.conf
    if is_booted; then systemctl daemon-reload; fi
    echo "pickglass is removed. Its settings stay in /etc/pickglass, and its recipes and history in $data."
}

config='' offline='' action=install_unit
while (($#)); do
    case $1 in
    --config) config=$(realpath -ms -- "${2:?needs a file}") && shift ;;
    --offline) offline=$(realpath -e -- "${2:?needs a folder}") && shift ;;
    --uninstall) action=uninstall_unit ;;
    -h | --help) sed -n '2,9s/^# \?//p' "$0" && exit ;;
    *) fail "unknown option $1; see --help" ;;
    esac
    shift
done
((EUID == 0)) || fail "this needs root; run it with sudo"
$action
