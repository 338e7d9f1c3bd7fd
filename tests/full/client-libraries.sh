#!/usr/bin/env bash
# The libraries that agents and applications use, each with its default settings, against the server.
set -euo pipefail
scripts/install-packages test
python=$(scripts/python-env tests/libraries/requirements.txt)/python
no_proxy=127.0.0.1 "$python" -m pytest tests/libraries
