#!/usr/bin/env bash
# The server against the openai package, lm-evaluation-harness, Prometheus's parser and nginx, and
# its page in a browser.
set -euo pipefail
scripts/install-packages test nginx chromium-headless-shell fonts-dejavu-core
python=$(scripts/python-env tests/clients/requirements.txt)/python
"$python" -m pytest tests/clients --ignore tests/clients/test_soak.py
