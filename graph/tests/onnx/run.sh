#!/usr/bin/env bash
# Checks the meanings of ONNX's ops against the onnx package and ONNX Runtime. Usage: run.sh RUN_CASES
set -euo pipefail
# shellcheck source=tools/sources.sh
source "$(dirname "$0")/../../../tools/sources.sh"

"$python_tools/python" -B graph/tests/onnx/node_tests.py "$1"
"$python_tools/python" -B graph/tests/onnx/runtime_tests.py "$1"
"$python_tools/python" -B graph/tests/onnx/schema_tests.py "$1"
