#!/usr/bin/env bash
# Finishes a card from `pickglass image`, with no network. If the power fails half way, it runs again at the next boot.
set -euo pipefail
setup=/opt/pickglass-setup
{ read -r user; read -r password_hash; read -r country; } <"$setup/answers"

# Raspberry Pi OS comes with a locked account 1000, which has the usual groups and waits to be renamed.
stock=$(id -un 1000 2>/dev/null || true)
if [[ -z $stock ]]; then
    useradd --uid 1000 --create-home "$user"
elif [[ $stock != "$user" ]]; then
    groupmod --new-name "$user" "$(id -gn 1000)"
    usermod --login "$user" --home "/home/$user" --move-home "$stock"
fi
usermod --shell /bin/bash --append --groups sudo,video "$user"
chpasswd --encrypted <<<"$user:$password_hash"
rm -f /etc/ssh/sshd_config.d/rename_user.conf
systemctl enable --now --no-block getty@tty1.service

if [[ -f $setup/authorized_keys ]]; then
    install -d --mode 700 --owner "$user" --group "$(id -g "$user")" "/home/$user/.ssh"
    install --mode 600 --owner "$user" --group "$(id -g "$user")" "$setup/authorized_keys" "/home/$user/.ssh/"
    ssh-keygen -A
    systemctl enable --now --no-block ssh.service
fi
if [[ $country ]]; then
    raspi-config nonint do_wifi_country "$country" || echo "The Wi-Fi country could not be set; the unit goes on without."
fi

SUDO_USER=$user bash "$setup/firmware_config/install.sh" --offline "$setup"
rm "$setup/answers"
sync
rm -rf "$setup" /etc/systemd/system/{,multi-user.target.wants/}pickglass-first-boot.service
