#!/usr/bin/env bash
# Formats the C++ and Python sources. `./dev format` runs it.
set -euo pipefail
# shellcheck source=tools/sources.sh
source "$(dirname "$0")/sources.sh"

sources '*.c' '*.h' '*.cpp' '*.hpp' '*.cu' '*.cuh' | xargs -0 clang-format-19 -i
sources '*.py' '*.pyi' | xargs -0 "$python_tools/ruff" format
