#!/usr/bin/env bash
# Streams a million requests, bad lines among them, through the oracle, and watches its memory.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
exec python3 "$root/bench/oracle.py" --program "$root/build/bin/stridewise" "$@"
