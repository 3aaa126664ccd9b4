#!/usr/bin/env bash
# Times the Python module's calls beside NumPy's and PyTorch's.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
peers=$("$root/bench/torch_peer.sh")
exec "$root/dev" python -B bench/python_calls.py --peers "$peers" "$@"
