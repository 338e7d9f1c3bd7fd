#!/usr/bin/env bash
# A ternary model that really talks, made from SmolLM2-135M-Instruct, against transformers on its
# dense twin. docs/models.md says what this model is and is not.
set -euo pipefail
scripts/install-packages test
python=$(scripts/python-env tests/reference/requirements.txt)/python
report=$(mktemp)
trap 'rm "$report"' EXIT
"$python" -m pytest -s tests/talking | tee "$report"
grep -q '^SKIPPED' "$report" && exit 77
exit 0
