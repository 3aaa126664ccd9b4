#!/usr/bin/env bash
# Times symbolic reshapes beside PyTorch's `.view` on fake tensors.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
peers=$("$root/bench/torch_peer.sh")
exec "$peers/bin/python" "$root/bench/view_symbolic.py" "$@"
