# shellcheck shell=bash
# For ./dev and its scripts: goes to the project's root, and installs the Python tools.
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

sources() { git ls-files -z --cached --others --exclude-standard "$@"; }

python_tools=.tools/bin
if ! cmp -s tools/requirements.txt .tools/requirements.txt; then
  echo "Installing the Python tools into .tools/" >&2
  python3 -m venv .tools
  "$python_tools/pip" install --quiet --requirement tools/requirements.txt
  cp tools/requirements.txt .tools/
fi
