#!/bin/sh
# Sums up the backends that the latest `meson test` in a build folder had to skip.
grep -ho '[a-z0-9]* is skipped: .*' "$1/meson-logs/testlog.txt" | sort -u
