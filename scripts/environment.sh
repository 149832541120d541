# Sourced by the other scripts. Makes the project's environment unless it is up to date, and
# sets $root and $bin. It prints to standard error only, because standard output is the job's.
root=$(cd "$(dirname "$0")/.." && pwd)
bin=$root/.venv/bin

find_python() {
  for candidate in "${PYTHON:-python3}" python3.11 python3.12 python3.13 python; do
    if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      echo "$candidate"
      return
    fi
  done
  echo "rayrdd needs Python 3.11 or later. Put it on PATH, or name it in PYTHON." >&2
  return 1
}

wanted="$root $(cat "$root/pyproject.toml" "$root/constraints.txt" | cksum)"
if [ "$(cat "$root/.venv/installed" 2>/dev/null)" != "$wanted" ]; then
  echo "Setting up $root/.venv ..." >&2
  if [ ! -x "$bin/pip" ]; then
    python=$(find_python)
    "$python" -m venv "$root/.venv" >&2
  fi
  "$bin/python" -m pip install --quiet --constraint "$root/constraints.txt" --editable "$root[dev]" >&2
  echo "$wanted" >"$root/.venv/installed"
fi
