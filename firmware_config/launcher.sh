#!/bin/sh
# Installed as /usr/local/bin/pickglass. Commands that touch the unit's data or test its rights run as its user.
program=/opt/pickglass/current/bin/pickglass
case ${1:-} in
doctor | password | receive) [ "$(id -un)" != pickglass ] || exec "$program" "$@" ;;
*) exec "$program" "$@" ;;
esac

report='' before=''
for word; do
    [ "$before" != --report ] || report=$word
    case $word in --report=*) report=${word#*=} ;; esac
    before=$word
done
[ -n "$report" ] || exec sudo -u pickglass "$program" "$@"
# The unit's user may neither write in the caller's folders nor, without this group, read the system's log.
[ "$report" = - ] || exec >"$report"
exec sudo -u pickglass -g systemd-journal "$program" "$@" --report -
