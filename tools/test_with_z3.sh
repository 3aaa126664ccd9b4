#!/usr/bin/env bash
# test_with_z3.sh [CTEST_OPTION...]: builds in build-z3/ against the Z3 that its makers publish on PyPI, and tests that.
set -euo pipefail
cd "$(dirname "$0")/.."

version=${Z3_VERSION:-5.5.0}
z3=$PWD/build-z3/z3-$version
if [[ ! -f $z3/z3.pc ]]; then
  python3 -m venv "$z3"
  "$z3/bin/pip" install --quiet --only-binary :all: "z3-solver==$version"
  package=$("$z3/bin/python" -c 'import z3; print(z3.__path__[0])')
  cat >"$z3/z3.pc" <<TEXT
Name: z3
Description: The wheel z3-solver
Version: $version
Cflags: "-I$package/include"
Libs: "-L$package/lib" -lz3 "-Wl,-rpath,$package/lib"
TEXT
fi

export PKG_CONFIG_PATH=$z3${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
cmake --preset default -B build-z3 --fresh -DSTRIDEWISE_Z3="$z3/bin/z3"
cmake --build build-z3 --parallel "$(nproc)"
ldd build-z3/bin/stridewise | grep -F "$z3"
ctest --test-dir build-z3 --output-on-failure --parallel "$(nproc)" "$@"
