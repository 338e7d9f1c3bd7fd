#!/usr/bin/env bash
# Installs the project in each way that docs/install.md describes, outside the checkout, and has
# each installation convert and run a BitNet and a Bonsai model.
set -euo pipefail
source tests/full/support/installed.bash

scripts/install-packages build test git dpkg-dev file groff-base systemd
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export TRITIUM_CACHE=$work/cache PIP_DISABLE_PIP_VERSION_CHECK=1
cp -r examples "$work"
cd "$work"
copy_models

# ---- make install, and then a move of the whole prefix ----

cmake --install "$build" --prefix "$work/staged" >/dev/null
mv staged prefix
converts_and_runs "the installed program" prefix/bin/tritium

[[ $(wc -l <examples/generate.c) -lt 50 ]]
PKG_CONFIG_PATH=$(dirname "$(find "$work/prefix" -name tritium.pc)")
export PKG_CONFIG_PATH
read -ra flags < <(pkg-config --cflags --libs tritium)
cc -Wall -Wextra -Werror examples/generate.c "${flags[@]}" -o generate
[[ $(readelf -d generate) == *"[libtritium.so.0]"* ]]
replies "the example, by pkg-config" packed \
    env LD_LIBRARY_PATH="$(pkg-config --variable=libdir tritium)" ./generate packed.trit "$prompt"

cmake -S examples -B by-cmake -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix" >/dev/null
cmake --build by-cmake >/dev/null
replies "the example, by CMake" packed by-cmake/generate packed.trit "$prompt"

groff -man -ww -Tascii -P-cbou prefix/share/man/man1/tritium.1 >manual 2>warnings
diff /dev/null warnings
grep -q -e --temp manual
bash -c '. prefix/share/bash-completion/completions/tritium
    COMP_WORDS=(tritium conv) COMP_CWORD=1; _tritium tritium conv tritium
    [[ ${COMPREPLY[*]} == convert ]]'
echo "ok: the manual and the completion"

# ---- The .deb ----

# systemd only warns of a setting that it does not know, so anything that it says is a failure.
verify_unit() {
    systemd-analyze verify --man=no "$1" 2>&1 | diff /dev/null -
    echo "ok: the systemd unit"
}

cpack --config "$build/CPackConfig.cmake" -B deb >/dev/null
deb=$(echo deb/tritium_*.deb)
unit=usr/lib/systemd/system/tritium.service
[[ $(dpkg-deb --field "$deb" Depends) == *libjansson* ]]
if [[ $(id -u) -eq 0 ]] && ! dpkg-query -W tritium &>/dev/null; then
    trap 'dpkg --purge tritium >/dev/null; rm -rf "$work"' EXIT
    apt-get -qq -o DPkg::Lock::Timeout=600 install --no-remove --no-install-recommends "./$deb" >/dev/null
    converts_and_runs "the .deb" /usr/bin/tritium
    replies "the example, on the .deb's library" packed ./generate packed.trit "$prompt"
    verify_unit /$unit
else
    dpkg-deb --extract "$deb" unpacked
    converts_and_runs "the .deb, unpacked (not root, or Tritium is installed)" unpacked/usr/bin/tritium
    sed "s|^ExecStart=|&$work/unpacked/usr/bin/|" unpacked/$unit >tritium.service
    verify_unit ./tritium.service
fi

# ---- A git URL. pip keeps the wheel that it builds from a commit, so the C is compiled once ----

copy_checkout source
git -C source init -q
git -C source add -A
git -C source -c user.name=test -c user.email=test@example.com commit -qm "The working tree"

python3 -m venv venv
pip=(env -u PIP_NO_CACHE_DIR venv/bin/pip --quiet --cache-dir "$work/pip-cache")
"${pip[@]}" install "git+file://$work/source@$(git -C source rev-parse HEAD)"
rm -rf source "$TRITIUM_CACHE"
converts_and_runs "a git URL: the command" venv/bin/tritium
python_runs "a git URL: the package" venv/bin/python
"${pip[@]}" uninstall --yes tritium

# ---- The wheel that carries its libraries ----

"$checkout/scripts/build-wheel" dist "$(find pip-cache -name 'tritium-*.whl')" >/dev/null
"${pip[@]}" install dist/tritium-*-py3-none-manylinux*.whl
rm -r "$TRITIUM_CACHE"
converts_and_runs "the wheel: the command" venv/bin/tritium
python_runs "the wheel: the package" venv/bin/python

read -r include library < <(venv/bin/python -c \
    'import tritium; print(tritium.get_include(), tritium.get_library_dir())')
cc examples/generate.c -I"$include" -L"$library" -Wl,-rpath,"$library" -ltritium -o by-wheel
replies "the example, on the wheel's header and library" bonsai.gguf \
    ./by-wheel bonsai.gguf.trit "$prompt"

ldd "$library"/{tritium,libtritium.so} | grep -F '=>' |
    { grep -Ev '/tritium\.libs/|^\s*lib(c|m|resolv|z)\.so' || true; } | diff /dev/null -
notices=$(echo venv/lib/*/site-packages/tritium-*.dist-info/licenses/bundled)
grep -q LGPL "$notices"/libmicrohttpd*.copyright
grep -q ' libmicrohttpd=' "$notices/README"
[[ -s $notices/common-licenses/LGPL-2.1 ]]
echo "ok: the wheel needs only glibc and zlib, and has its libraries' licences"
