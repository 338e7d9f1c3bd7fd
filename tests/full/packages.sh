#!/usr/bin/env bash
# Installs the project in each way that docs/install.md describes, outside the checkout, and has
# each installation convert and run a model.
set -euo pipefail
build=${TRITIUM_BUILD:-$PWD/build}
checkout=$PWD

scripts/install-packages build test git dpkg-dev file groff-base
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export TRITIUM_CACHE=$work/cache PIP_DISABLE_PIP_VERSION_CHECK=1
cp -r tests/data/tiny/packed examples "$work"
cd "$work"

prompt="ROMEO:"
greedy=(-p "$prompt" -n 32 --temp 0)
expected=$("$build/tritium" run packed "${greedy[@]}" 2>/dev/null)
[[ ${#expected} -gt 32 ]]

# replies NAME COMMAND...
replies() {
    local reply
    reply=$("${@:2}")
    [[ $reply == "$expected" ]] || { echo "$1 replied: $reply" && return 1; }
    echo "ok: $1"
}

# converts_and_runs NAME PROGRAM
converts_and_runs() {
    rm -f model.trit
    "$2" convert packed -o model.trit >/dev/null
    replies "$1" "$2" run model.trit "${greedy[@]}" --quiet
}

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
replies "the example, by pkg-config" \
    env LD_LIBRARY_PATH="$(pkg-config --variable=libdir tritium)" ./generate model.trit "$prompt"

cmake -S examples -B by-cmake -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix" >/dev/null
cmake --build by-cmake >/dev/null
replies "the example, by CMake" by-cmake/generate model.trit "$prompt"

groff -man -ww -Tascii -P-cbou prefix/share/man/man1/tritium.1 >manual 2>warnings
diff /dev/null warnings
grep -q -e --temp manual
bash -c '. prefix/share/bash-completion/completions/tritium
    COMP_WORDS=(tritium conv) COMP_CWORD=1; _tritium tritium conv tritium
    [[ ${COMPREPLY[*]} == convert ]]'
echo "ok: the manual and the completion"

# ---- The .deb ----

cpack --config "$build/CPackConfig.cmake" -B deb >/dev/null
deb=$(echo deb/tritium_*.deb)
[[ $(dpkg-deb --field "$deb" Depends) == *libjansson* ]]
if [[ $(id -u) -eq 0 ]] && ! dpkg-query -W tritium &>/dev/null; then
    trap 'dpkg --purge tritium >/dev/null; rm -rf "$work"' EXIT
    apt-get -qq -o DPkg::Lock::Timeout=600 install --no-install-recommends "./$deb" >/dev/null
    converts_and_runs "the .deb" /usr/bin/tritium
    replies "the example, on the .deb's library" ./generate model.trit "$prompt"
else
    dpkg-deb --extract "$deb" unpacked
    converts_and_runs "the .deb, unpacked (not root, or Tritium is installed)" unpacked/usr/bin/tritium
fi

# ---- pip. It keeps the wheel that it builds from a commit, so the C is compiled once ----

git init -q source
git -C "$checkout" ls-files -z --cached --others --exclude-standard |
    tar -C "$checkout" --null --files-from - --ignore-failed-read -c | tar -C source -x
git -C source add -A
git -C source -c user.name=test -c user.email=test@example.com commit -qm "The working tree"
url=git+file://$work/source@$(git -C source rev-parse HEAD)

python3 -m venv venv
pip=(env -u PIP_NO_CACHE_DIR venv/bin/pip --quiet --cache-dir "$work/pip-cache")

# python_works NAME
python_works() {
    converts_and_runs "$1: the command" venv/bin/tritium
    replies "$1: the package" venv/bin/python -c 'if True:
        import importlib.resources, sys, tritium
        assert (importlib.resources.files("tritium") / "py.typed").is_file()
        tritium.convert("packed", "python.trit")
        assert tritium.Model("python.trit").logits([1, 2]).shape == (2, 2048)
        print(tritium.Model("packed").generate(sys.argv[1], max_tokens=32, temperature=0))
    ' "$prompt"
    "${pip[@]}" uninstall --yes tritium
}

"${pip[@]}" install "$url"
python_works "a git URL"
rm -rf source
"${pip[@]}" install "$(find pip-cache -name 'tritium-*.whl')"
python_works "the wheel"
