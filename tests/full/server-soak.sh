#!/usr/bin/env bash
# Ten thousand mixed requests: no wrong reply, and no growth in memory, descriptors or threads.
set -euo pipefail
scripts/install-packages test
"$(scripts/python-env tests/requirements.txt)/python" -m pytest -s tests/clients/test_soak.py
