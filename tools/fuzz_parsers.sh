#!/usr/bin/env bash
# fuzz_parsers.sh [SECONDS [PARSER...]] fuzzes each parser for that long, starting from the project's own examples.
# The inputs that libFuzzer keeps, and any that fail, stay in build-sanitize/parsers/.
set -euo pipefail
# shellcheck source=tools/sources.sh
source "$(dirname "$0")/sources.sh"
seconds=${1:-60}
shift || true
(($#)) || set -- expression sw log npy onnx oracle steps einsum
stridewise=${STRIDEWISE:-build/bin/stridewise}
work=build-sanitize/parsers
# Recording who allocated is slow. The replay of a finding records it.
export ASAN_OPTIONS=malloc_context_size=0

# Each line of standard input becomes a file.
lines_into() { split --lines=1 --suffix-length=4 - "$1/seed-"; }

seed() {
  case $1 in
    expression) grep -rhoP --include='*.sw' 'require \K.*|f32\[\K[^]]+' verifier/tests | sort -u | lines_into "$2" ;;
    sw)
      git ls-files -z '*.sw' | xargs -0 grep -hv '^#' |
        csplit --quiet --digits=4 --prefix="$2/seed-" - '/^\(rule\|graph\) /' '{*}'
      ;;
    log)
      cp examples/attention.trace "$2"
      grep -hzoP '(?s)R"\(\K.*?(?=\)")' api/tests/trace_test.cpp graph/tests/migraphx_test.cpp |
        split --separator='\0' --lines=1 --filter="tr -d '\0' >\$FILE" - "$2/seed-"
      ;;
    npy) "$stridewise" run '[2,3]' '[3,2]' --save "$2/seed.npy" >/dev/null ;;
    onnx)
      "$python_tools/python" -B graph/tests/onnx/write_nodes.py "$2"
      "$stridewise" fuzz --steps 1 --graphs 150 --jobs 1 --out "$work/findings" \
        --pass "sh -c 'cp \$0 \$1 && cp --backup=numbered \$0 $2/seed' {in} {out}" >/dev/null
      ;;
    oracle)
      grep -hoP "\"\K\{'op'.*\}(?=\")" api/tests/*.cpp | tr "'" '"' | lines_into "$2"
      cp api/tests/parsers/*.json "$2"
      ;;
    steps) grep -hoP "'\K(\w+\([^']*\)|\[[^']*:[^']*\])(?=')" docs/algebra.md api/tests/oracle_test.cpp | lines_into "$2" ;;
    einsum) printf '32...ij,jk->...ik' >"$2/seed" ;;
    *) echo "There is no parser '$1'." >&2 && exit 2 ;;
  esac
}

status=0
for parser in "$@"; do
  mkdir -p "$work/$parser"
  seed "$parser" "$work/$parser"
  if PARSER=$parser build-sanitize/bin/fuzz-parsers "$work/$parser" -max_total_time="$seconds" -max_len=4096 -len_control=0 \
    -timeout=25 -artifact_prefix="$work/$parser-" 2>"$work/$parser.log"; then
    echo "$parser: $(tail -n 1 "$work/$parser.log")"
  else
    echo "$parser: a fault, in $work/$parser.log"
    status=1
  fi
done
exit $status
