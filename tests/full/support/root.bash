# shellcheck shell=bash
# Sourced by the checks that need a Debian system with next to nothing in it.
source tests/full/support/builds.bash
source tests/full/support/installed.bash

# make_root SUITE PACKAGES makes $root, and goes to the folder that is /home inside it.
make_root() {
    grep -qx ID=debian /etc/os-release || skip "a Debian root is made on Debian"
    unshare --mount true || skip "entering a root needs the superuser"
    scripts/install-packages mmdebstrap
    root=$(mktemp -d)
    trap 'rm -rf --one-file-system "$root"' EXIT
    mmdebstrap --quiet --variant=apt --include="$2" --dpkgopt=force-unsafe-io \
        --customize-hook='copy-in /etc/hosts /etc' "$1" "$root"
    cd "$root/home" || return
    TRITIUM_CACHE=$root/tmp/cache copy_models
}

# Runs a command in the root, with none of this machine's environment.
inside() {
    unshare --mount-proc --root="$root" --wd=/home \
        env -i HOME=/root PATH=/usr/sbin:/usr/bin LANG=C.UTF-8 "$@"
}

list_packages() {
    # shellcheck disable=SC2016 # dpkg expands these
    inside dpkg-query -W -f '${db:Status-Status} ${Package}\n' | grep '^installed ' | sort
}
