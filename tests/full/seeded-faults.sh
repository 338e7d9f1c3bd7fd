#!/usr/bin/env bash
# The gates must fail on each of a list of planted faults.
exec scripts/seed-faults
