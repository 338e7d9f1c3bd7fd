#!/usr/bin/env bash
# The check with conda-forge's newest libraries again, built by its newest gcc.
exec tests/full/conda-forge.sh gcc
