#!/usr/bin/env bash
# The bundle's one command: checks every GPU path, tries the probes, and then times it all. Its arguments go to the
# benchmark. Nothing is timed unless the check passes.
set -euo pipefail
root=$(cd "$(dirname "$0")" && pwd)

"$root/bin/stridewise" gpu-check
# These calls lie outside the contract. A failure is an answer, and may end the CUDA context, so each has a process.
for probe in empty-sum-with-bias misaligned-pointers negative-stride negative-stride-lt; do
  "$root/bin/stridewise" gpu-check --probe "$probe" || true
done
exec "$root/bench/einsum-gpu.sh" --pointer-arrays --operations "$@"
