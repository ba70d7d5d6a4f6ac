#!/usr/bin/env bash
# The layer's one hook: runs the install step inside the root that is being built.
#
#     customize.sh ROOT UNIT.TOML
set -euo pipefail
root=$1
source=$(dirname "$(readlink -f "$0")")/../..
work=/tmp/pickglass

mkdir -p "$root$work" "$root/etc/rpi-image-gen/slot-shared.d"
touch "$root/boot/firmware/config.txt" # newer rpi-image-gen writes it only later
cp -r "$source"/{pyproject.toml,README.md,edge,export,firmware_config,systemd} "$root$work"
install --mode 600 "$2" "$root$work/unit.toml"
env -u SUDO_USER -u TMPDIR chroot "$root" bash "$work/firmware_config/install.sh" --config "$work/unit.toml"
rm -r "${root:?}$work"

# /var belongs to one root slot. This folder must outlive an update, and is empty here so that none overwrites it.
printf 'Version=1\nPath=/var/lib/pickglass\n' >"$root/etc/rpi-image-gen/slot-shared.d/pickglass.conf"
