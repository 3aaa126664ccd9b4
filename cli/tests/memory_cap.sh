#!/usr/bin/env bash
# Under each cap a command gives its answer, or says that memory ran out. It never hangs, aborts or answers wrongly.
set -euo pipefail
stridewise=$1
examples=$(dirname "$0")/../../examples/attention

# expect MIB STATUSES ARGUMENT...
expect() {
  local cap=$1 statuses=$2 status=0 output
  shift 2
  output=$(ulimit -v $((cap * 1024)) && timeout 60 "$stridewise" "$@" 2>&1) || status=$?
  [[ $statuses == *$status* && ($status != 3 || $output == *"out of memory"*) ]] && return
  echo "Under $cap MiB, 'stridewise $*' ended with $status: $output"
  exit 1
}

expect 128 0 view --shape 2,3 'reshape(6)'
for cap in 100 128 192; do
  expect $cap 13 prove --no-explain "$examples/shortcut.sw"
  expect $cap 03 run "$examples/before.sw"
done
expect 512 1 prove --no-explain "$examples/shortcut.sw"
expect 512 0 run "$examples/before.sw"
expect 512 3 run '[20000,20000]' '[20000,20000]'
