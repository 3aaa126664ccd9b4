#!/usr/bin/env bash
# packages.sh BUILD [CHECK...]: makes each package, and uses it from a folder outside the checkout.
# `installed` and `missing` take seconds. The others compile the last commit anew.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
build=$(realpath "$1")
shift
(($#)) || set -- installed missing fetched_algebra fetched wheel git_url
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH
cp -r "$root/examples" .
pair=(examples/attention/before.sw examples/attention/after.sw)
condition='B == 1 or H == 1 or S == 1'
# As on a machine that has only range-v3.
bare=(-DCMAKE_DISABLE_FIND_PACKAGE_{PkgConfig,fmt,nlohmann_json,Protobuf,CLI11,CUDAToolkit,GTest}"=ON")

quietly() { "$@" >log 2>&1 || { cat log; false; }; }

# expect TEXT COMMAND...: the command succeeds and prints the text.
expect() {
  quietly "${@:2}"
  grep -qF -- "$1" log || { echo "${*:2} did not print '$1':"; cat log; false; }
}

# refused TEXT COMMAND...: the command fails with one error, which has the text.
refused() {
  if "${@:2}" >log 2>&1 || [[ $(grep -c 'CMake Error' log) != 1 ]] || ! grep -qF -- "$1" log; then
    echo "${*:2} did not fail with one error that says '$1':"
    cat log
    false
  fi
}

# consumer FOLDER OPTION...
consumer() {
  quietly cmake -G Ninja -S examples/consumer -B "$@"
  quietly cmake --build "$1" --parallel "$(nproc)"
  expect "$condition" "$1/heads"
}

whole_consumer() {
  consumer "$@"
  expect '"verdict":"proved"' "$1/check" "${pair[@]}"
  expect "$condition" "$1/oracle"
}

check_installed() {
  quietly cmake --install "$build" --prefix first
  mv first "moved prefix"
  expect 'proved to the bit' "moved prefix/bin/stridewise" verify "${pair[@]}"
  local prefix=-DCMAKE_PREFIX_PATH="$work/moved prefix"
  whole_consumer installed "$prefix"
  consumer installed-algebra "$prefix" -DALGEBRA_ALONE=ON "${bare[@]}" -DCMAKE_DISABLE_FIND_PACKAGE_range-v3=ON
  refused 'sudo apt-get install libfmt-dev' cmake -S examples/consumer -B lacking "$prefix" "${bare[@]}"
}

check_missing() {
  refused 'sudo apt-get install libfmt-dev nlohmann-json3-dev libprotobuf-dev pkg-config libz3-dev' \
    cmake -S "$root" -B missing "${bare[@]}"
  quietly cmake -S "$root" -B algebra -DSTRIDEWISE_ALGEBRA_ONLY=ON "${bare[@]}"
}

commit() { git -C "$root" rev-parse HEAD; }

check_fetched_algebra() {
  consumer fetched-algebra -DSTRIDEWISE_URL="file://$root" -DSTRIDEWISE_TAG="$(commit)" -DALGEBRA_ALONE=ON "${bare[@]}"
}

check_fetched() { whole_consumer fetched -DSTRIDEWISE_URL="file://$root" -DSTRIDEWISE_TAG="$(commit)"; }

# installed_by_pip FOLDER REQUIREMENT
installed_by_pip() {
  python3 -m venv "$1"
  quietly "$1/bin/pip" install "$2"
  expect 'proved to the bit' "$1/bin/stridewise" verify "${pair[@]}"
  expect 'all three hold' "$1/bin/python" examples/consumer/tour.py
}

check_wheel() {
  quietly git clone "$root" clone
  python3 -m venv builder
  quietly builder/bin/pip wheel --no-deps --wheel-dir wheels ./clone
  rm -rf clone
  installed_by_pip from-wheel wheels/stridewise-*.whl
}

check_git_url() { installed_by_pip from-git "git+file://$root@$(commit)"; }

for name in "$@"; do
  "check_$name"
  echo "$name: works"
done
