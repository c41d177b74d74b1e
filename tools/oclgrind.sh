#!/bin/sh
# Runs a program on Oclgrind's simulated device, and fails if that reports anything.
log=$(mktemp)
trap 'rm -f "$log"' EXIT
oclgrind --data-races --check-api --max-wgsize 64 --log "$log" "$@" || exit
! grep . "$log"
