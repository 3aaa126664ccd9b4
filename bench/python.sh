#!/usr/bin/env bash
# Times the Python module's calls beside NumPy's and PyTorch's.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
STRIDEWISE_PEERS=$("$root/bench/torch_peer.sh")
export STRIDEWISE_PEERS
exec "$root/dev" python -B bench/python_calls.py "$@"
