#!/usr/bin/env bash
# Installs PyTorch from PyPI into .peers/torch, once, and prints that folder.
set -euo pipefail
peers=$(cd "$(dirname "$0")/.." && pwd)/.peers/torch
if [[ ! -f $peers/installed ]]; then
  echo "Installing PyTorch into $peers" >&2
  python3 -m venv "$peers"
  "$peers/bin/python" -m pip install --quiet --no-compile torch numpy >&2
  touch "$peers/installed"
fi
echo "$peers"
