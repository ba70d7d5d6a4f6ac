#!/bin/sh
# Installed as /usr/local/bin/pickglass. Commands that touch the unit's data or test its rights run as its user.
program=/opt/pickglass/current/bin/pickglass
case ${1:-} in
doctor | password | receive) [ "$(id -un)" = pickglass ] || exec sudo -u pickglass "$program" "$@" ;;
esac
exec "$program" "$@"
