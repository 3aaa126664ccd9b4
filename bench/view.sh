#!/usr/bin/env bash
# Times constant reshapes beside PyTorch's at::detail::computeStride, both called from C++.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
peers=$("$root/bench/torch_peer.sh")
torch=$("$peers/bin/python" -c 'import importlib.util as u; print(u.find_spec("torch").submodule_search_locations[0])')

adapter=$peers/view_peer.so
if [[ $root/bench/peer/view.cpp -nt $adapter || $root/bench/view_peer.hpp -nt $adapter ]]; then
  "${CXX:-c++}" -std=c++20 -O2 -shared -fPIC -isystem "$torch/include" "$root/bench/peer/view.cpp" -o "$adapter" \
    -L"$torch/lib" -Wl,-rpath,"$torch/lib" -ltorch_cpu -lc10
fi
exec "$root/build/bin/bench-view" "$adapter" "$@"
