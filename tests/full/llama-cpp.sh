#!/usr/bin/env bash
# GGUF files to and from conda-forge's build of llama.cpp, and both programs' logits for them.
set -euo pipefail
build=9222
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/tritium-dev/llama.cpp-$build

if [[ ! -e $prefix/complete ]]; then
    if ! command -v micromamba >/dev/null; then
        echo "This check needs micromamba, to install llama.cpp."
        exit 77
    fi
    rm -rf "$prefix"
    micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge \
        "llama.cpp=$build=cpu*"
    touch "$prefix/complete"
fi

scripts/install-packages test
python=$(scripts/python-env tests/interop/requirements.txt)/python
LLAMA_CPP_BIN=$prefix/bin "$python" -m pytest tests/interop/test_llama_cpp.py
