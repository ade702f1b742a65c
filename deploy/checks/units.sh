# Source it after common.sh.
# shellcheck shell=bash disable=SC2154

# Installs the program and the systemd recipe under the folder $1, as docs/deploy.md does under /.
install_units() {
    install -D "$dbso" "$1/usr/local/bin/dbso"
    install -D -m 644 "$deploy/systemd/sysusers.conf" "$1/etc/sysusers.d/dbso.conf"
    mkdir -p "$1/etc/systemd/system"
    cp -r "$deploy"/systemd/dbso-* "$1/etc/systemd/system"
}
