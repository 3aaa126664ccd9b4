#!/usr/bin/env bash
# Times contractions on the GPU beside PyTorch and JAX. It runs from a checkout or from a bundle.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
bin=$root/build/bin
[[ -d $bin ]] || bin=$root/bin

# With no cases this only opens the device, so a host without one is told before any peer is installed.
"$bin/bench-einsum-gpu" </dev/null

python=python3
if ! python3 -c 'import importlib.util as u, sys; sys.exit(not (u.find_spec("torch") and u.find_spec("jax")))'; then
  peers=$root/.peers/gpu
  python=$peers/bin/python
  if [[ ! -f $peers/installed ]]; then
    echo "Installing PyTorch and JAX into $peers" >&2
    python3 -m venv "$peers"
    "$python" -m pip install --quiet torch 'jax[cuda13]' >&2
    touch "$peers/installed"
  fi
fi

cases=()
[[ ! -f $root/../shared/cases/contractions.jsonl ]] || cases=(--cases "$root/../shared/cases/contractions.jsonl")
XLA_PYTHON_CLIENT_PREALLOCATE=false TORCHINDUCTOR_COMPILE_THREADS=1 \
  exec "$python" "$root/bench/einsum_gpu.py" --program "$bin/bench-einsum-gpu" "${cases[@]}" "$@"
