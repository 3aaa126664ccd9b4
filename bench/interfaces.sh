#!/usr/bin/env bash
# Times every feature through every interface that has it.
set -euo pipefail
exec "$(dirname "$0")/../dev" python -B bench/interfaces.py "$@"
