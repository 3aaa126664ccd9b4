#!/usr/bin/env bash
# The main job, at the sizes of a fault that MIGraphX had: OPT's attention, with B=2, S=2048, H=12 and D=64.
set -euo pipefail
cd "$(dirname "$0")/.."
program=${STRIDEWISE:-build/bin/stridewise}

# step STATUS TITLE ARGUMENTS... fails unless the program exits with STATUS.
step() {
  local expected=$1 title=$2 shown=() argument status=0
  shift 2
  for argument in "$@"; do
    [[ $argument =~ ^[-[:alnum:]_./,]+$ ]] || argument="'$argument'"
    shown+=("$argument")
  done
  printf '\n== %s\n$ stridewise %s\n' "$title" "${shown[*]}"
  "$program" "$@" || status=$?
  if ((status != expected)); then
    echo "This step should have exited with $expected, not $status." >&2
    exit 1
  fi
}

weights='[2,12,2048,2048]'
values='[2,12,2048,64]:[1572864,64,768,1]'

step 1 "A pass keeps the values, and leaves a matmul that no single GEMM call can run" trace examples/attention.trace
step 1 "Why: when do the batch axes of [B,H,S,D], stored as [B,S,H,D], merge?" \
  view --shape B,S,H,D 'transpose(0,2,1,3)' 'collapse(0,1)'
step 0 "The rewrite itself is right, for all B, S, H and D" \
  verify examples/attention/before.sw examples/attention/after.sw
step 1 "A tempting repair is not" prove examples/attention/shortcut.sw
step 0 "The right repair copies nothing" lower "$weights" "$values"
step 0 "It runs, here on the CPU" run "$weights" "$values"
