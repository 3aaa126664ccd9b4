#!/usr/bin/env bash
# Installs CUTLASS's headers from NVIDIA's PyPI package into .peers/cutlass, where the tests of emitted code find them.
set -euo pipefail
peers=$(cd "$(dirname "$0")/.." && pwd)/.peers
if [[ ! -d $peers/cutlass/cutlass_library ]]; then
  python3 -m venv "$peers/pip"
  "$peers/pip/bin/python" -m pip install --quiet --no-compile --no-deps --target "$peers/cutlass" nvidia-cutlass==4.2.0.0
fi
