#!/usr/bin/env bash
# Installs the exporters and the optimisers from PyPI beside PyTorch, once, and prints that folder.
set -euo pipefail
peers=$("$(dirname "$0")/torch_peer.sh")
if [[ ! -f $peers/models-installed ]]; then
  echo "Installing ONNX Runtime and the exporters into $peers" >&2
  "$peers/bin/python" -m pip install --quiet --no-compile \
    transformers==5.27.1 onnx==1.24.0 onnxruntime==1.24.2 onnxscript==0.7.2 onnxslim==0.1.99 >&2
  touch "$peers/models-installed"
fi
echo "$peers"
