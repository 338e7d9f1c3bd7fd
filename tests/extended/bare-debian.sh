#!/usr/bin/env bash
# Installs the wheel, and then the .deb, in a Debian root that has Python but no compiler.
set -euo pipefail
source tests/full/support/root.bash

make_root "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" python3-venv,ca-certificates
list_packages >packages
if grep -E ' (gcc|.*-dev|libcurl.*|libjansson.*|libmicrohttpd.*)$' packages; then
    echo "The root is not bare" && exit 1
fi

# ---- The wheel ----

"$checkout/scripts/build-wheel" wheels >/dev/null
python3 -m pip download --quiet --only-binary :all: --dest wheels numpy --python-version \
    "$(inside python3 -c 'import platform; print(platform.python_version())')"
inside python3 -m venv venv
inside venv/bin/pip install --quiet --no-index --find-links wheels tritium
converts_and_runs "the wheel: the command" inside venv/bin/tritium
python_runs "the wheel: the package" inside venv/bin/python

# The wheel's libcurl must trust the system's certificates, wherever a distribution keeps them.
cp "$checkout"/tests/{support/hub.py,install/download_over_tls.py} .
openssl req -x509 -newkey ed25519 -nodes -subj /CN=hub -addext subjectAltName=IP:127.0.0.1 \
    -keyout key.pem -out certificate.pem 2>/dev/null
download=(inside venv/bin/python download_over_tls.py packed certificate.pem key.pem)
if "${download[@]}" 2>refusal; then echo "An unknown certificate was trusted" && exit 1; fi
grep -q 'certificate problem' refusal
mv "$root"/etc/ssl/certs{,.aside}
for bundle in /etc/ssl/certs/ca-certificates.crt /etc/ssl/ca-bundle.pem \
    /etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem; do
    install -D certificate.pem "$root$bundle"
    "${download[@]}"
    rm "$root$bundle"
    echo "ok: the wheel downloads over TLS, trusting $bundle"
done
mv -T "$root"/etc/ssl/certs{.aside,}

# ---- The .deb, with a stand-in for a running systemd ----

"$checkout/scripts/install-packages" dpkg-dev file
cpack --config "$build/CPackConfig.cmake" -B deb >/dev/null
mkdir -p "$root/run/systemd/system"
printf '#!/bin/sh\necho "$*" >>/home/systemctl.log\n' >"$root/usr/bin/systemctl"
chmod +x "$root/usr/bin/systemctl"
inside apt-get -qq update
inside DEBIAN_FRONTEND=noninteractive apt-get -qq install ./deb/tritium_*.deb >/dev/null
converts_and_runs "the .deb" inside tritium
inside dpkg --remove tritium >/dev/null
grep tritium systemctl.log | diff - <(printf '%s tritium.service\n' try-restart 'disable --now')
echo "ok: the .deb enables no service, and stops it when removed"
