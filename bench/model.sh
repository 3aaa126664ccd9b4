#!/usr/bin/env bash
# Times the proof of whole models beside one differential test in ONNX Runtime.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
peers=$("$root/bench/model_peers.sh")
exec "$peers/bin/python" "$root/bench/model.py" --program "$root/build/bin/stridewise" --models "$root/.peers/models" "$@"
