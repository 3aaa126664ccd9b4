#!/usr/bin/env bash
# Proves the equations of a TASO rule file.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
exec python3 "$root/bench/taso.py" --program "$root/build/bin/stridewise" "$@"
