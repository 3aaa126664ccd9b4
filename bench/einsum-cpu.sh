#!/usr/bin/env bash
# Times contractions on the CPU beside NumPy and PyTorch.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
peers=$("$root/bench/torch_peer.sh")
# Each BLAS picks its own kernels and threads.
unset "${!OPENBLAS_@}"

cases=()
[[ ! -f $root/../shared/cases/contractions.jsonl ]] || cases=(--cases "$root/../shared/cases/contractions.jsonl")
exec "$peers/bin/python" -B "$root/bench/einsum_cpu.py" --module "$root/build/lib/libbench-einsum-cpu.so" "${cases[@]}" "$@"
