#!/usr/bin/env bash
# The ARM gates, with all the frozen hashes.
exec tests/full/aarch64.sh --all
