#!/usr/bin/env bash
# Kills `convert` and `pull` at many more random moments than the quick suite does.
set -euo pipefail
scripts/install-packages test
TRITIUM_TEST_KILLS=100 "$(scripts/python-env tests/requirements.txt)/python" -m pytest \
    tests/cli/test_cache.py -k killed --capture=no
