#!/usr/bin/env bash
# GGUF and W2A8 files against the formats' own Python packages, and round trips at full size.
set -euo pipefail
scripts/install-packages test
python=$(scripts/python-env tests/interop/requirements.txt)/python
"$python" -m pytest tests/interop/test_packages.py tests/interop/test_full_size.py
