#!/usr/bin/env bash
# All the unit, command and server tests under the sanitizers.
exec tests/full/asan.sh --all
