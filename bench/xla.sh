#!/usr/bin/env bash
# Proves the rules of examples/xla and times them.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
exec python3 "$root/bench/xla.py" --program "$root/build/bin/stridewise" "$@"
