#!/usr/bin/env bash
# Published chat templates: all those in the trl package against Jinja2, and SmolLM2's against
# transformers. Only trl's template files are read, so it needs none of its dependencies.
set -euo pipefail
python=$(scripts/python-env tests/templates/requirements.txt)/python
TRL_FOLDER=$(mktemp -d)
export TRL_FOLDER
trap 'rm -r "$TRL_FOLDER"' EXIT
"$python" -m pip install --quiet --disable-pip-version-check --no-compile --no-deps \
    --target "$TRL_FOLDER" trl==1.20.0
"$python" -m pytest tests/templates
