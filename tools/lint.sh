#!/usr/bin/env bash
# Checks every source file. `./dev lint` runs it after a build, which has treated the compiler's warnings as errors.
set -euo pipefail
# shellcheck source=tools/sources.sh
source "$(dirname "$0")/sources.sh"

sources '*.c' '*.h' '*.cpp' '*.hpp' '*.cu' '*.cuh' | xargs -0 clang-format-19 --dry-run --Werror
sources '*.sh' dev .ci/run | xargs -0 shellcheck --external-sources
sources '*.py' '*.pyi' | xargs -0 "$python_tools/ruff" check --quiet
sources '*.py' '*.pyi' | xargs -0 "$python_tools/ruff" format --check --quiet
sources '*.py' '*.pyi' ':!*/tests/*' | xargs -0 "$python_tools/mypy"
# Clang cannot parse this CUDA version, so nvcc's own warnings are the errors there.
# Nor can it read GCC's precompiled headers. Without them it also finds a missing include.
mkdir -p build/tidy
sed -E 's/-Winvalid-pch -include [^ ]+cmake_pch.hxx//' build/compile_commands.json >build/tidy/compile_commands.json
run-clang-tidy-19 -p build/tidy -quiet -j "$(nproc)" \
  -extra-arg=-Wno-unknown-warning-option -extra-arg=-Wno-deprecated-declarations '\.(c|cpp)$' >build/clang-tidy.log 2>&1 || {
  grep -A3 -E 'error|warning:' build/clang-tidy.log
  exit 1
}
echo "The linters found nothing."
