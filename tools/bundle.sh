#!/usr/bin/env bash
# Makes build/bundle (or the folder given), which runs gpu-check and the GPU benchmark on another x86-64 host.
# That host needs CUDA 13, and a C and C++ runtime at least as new as this one's.
set -euo pipefail
cd "$(dirname "$0")/.."
bundle=${1:-build/bundle}
most_mebibytes=60
programs=(build/bin/stridewise build/bin/bench-einsum-gpu)

if [[ ! -f build/lib/libstridewise_cuda.so ]]; then
  echo "There is nothing to bundle: the CUDA 13 toolkit was not found when this was built." >&2
  exit 2
fi
if [[ -e $bundle && ! -f $bundle/lib/libstridewise_cuda.so ]]; then
  echo "$bundle is there already, and is no bundle." >&2
  exit 2
fi
rm -rf "$bundle"
mkdir -p "$bundle"/{bin,lib,bench}
cp build/lib/libstridewise_cuda.so "$bundle/lib"
cp "${programs[@]}" "$bundle/bin"
cp bench/einsum-gpu.sh bench/einsum_gpu.py bench/einsum_cases.py "$bundle/bench"
cp tools/check-and-time.sh "$bundle"

# Most of OpenBLAS is LAPACK, so it is linked anew with only the routines that the programs call.
mapfile -t routines < <(nm --dynamic --undefined-only --just-symbols "${programs[@]}" | grep -E '^(cblas|openblas)_' | sort -u)
# Its kernels for rare processors give way to those for older ones.
aliases=()
for core in BARCELONA BOBCAT BULLDOZER PILEDRIVER STEAMROLLER EXCAVATOR ATOM CORE2 PENRYN DUNNINGTON NANO OPTERON \
  OPTERON_SSE3 NEHALEM SANDYBRIDGE; do
  aliases+=("-Wl,--defsym=gotoblas_$core=gotoblas_PRESCOTT")
done
cc -shared "${aliases[@]}" -o "$bundle/lib/libopenblas.so.0" -Wl,--gc-sections,--no-undefined,-z,noexecstack \
  "${routines[@]/#/-Wl,--undefined=}" "$(cc -print-file-name=libopenblas.a)" -lm -pthread
ldd "${programs[@]}" | awk '$2 == "=>" && $1 !~ /^lib(c|m|gcc_s|stdc\+\+|openblas|gfortran|quadmath)\./ { print $3 }' |
  sort -u | xargs cp --dereference --target-directory="$bundle/lib"
strip "$bundle"/bin/* "$bundle"/lib/*

mebibytes=$(du --summarize --block-size=1M "$bundle" | cut -f1)
if ((mebibytes >= most_mebibytes)); then
  echo "$bundle has $mebibytes MiB, and should stay under $most_mebibytes." >&2
  exit 1
fi
echo "$bundle ($mebibytes MiB): run check-and-time.sh there"
