#!/usr/bin/env bash
# GGUF and W2A8 files against the formats' own Python packages.
set -euo pipefail
scripts/install-packages test
"$(scripts/python-env tests/interop/requirements.txt)/python" -m pytest tests/interop/test_packages.py
