#!/usr/bin/env bash
# Verifies what real optimisers make of a dozen architectures, from both PyTorch exporters.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
peers=$("$root/bench/model_peers.sh")
exec "$peers/bin/python" "$root/bench/architectures.py" --program "$root/build/bin/stridewise" --models "$root/.peers/models" "$@"
