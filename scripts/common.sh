# Sourced by every script here: stop at the first failure, work from the root, and prefer the project's own programs.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
export PATH="$PWD/build/bin:$PWD/.venv/bin:$PATH"

unset PYTHONDONTWRITEBYTECODE # Each test process would compile PyTorch's modules again.
: "${HYBRID_STARTED:=$EPOCHSECONDS}"
export HYBRID_STARTED

step() {
  printf '\n== %s (at %d s)\n' "$1" $((EPOCHSECONDS - HYBRID_STARTED))
}

# build PRESET
build() {
  cmake --preset "$1" --log-level=WARNING >/dev/null
  cmake --build --preset "$1" -- --quiet
}

# side_by_side COMMAND... runs them all at once. The first prints as it goes, and the output of the others follows.
side_by_side() {
  local commands=("$@") processes=() failed=() n
  for n in "${!commands[@]}"; do
    (
      trap - INT QUIT # A background job would ignore these.
      ((n == 0)) || exec >"$scratch/$n.log" 2>&1
      "${commands[n]}"
    ) &
    processes+=($!)
  done
  for n in "${!commands[@]}"; do
    wait "${processes[n]}" || failed+=("${commands[n]}")
    ((n == 0)) || cat "$scratch/$n.log"
  done
  ((${#failed[@]} == 0)) || { echo "Failed: ${failed[*]}" >&2 && return 1; }
}

# Prints nothing if there is none.
find_conda() {
  type -P micromamba mamba conda | head -n 1 || true
}

# create_conda_environment FOLDER PACKAGE...
create_conda_environment() {
  local conda
  conda=$(find_conda)
  [[ $conda ]] || { echo "This needs packages from conda-forge. Put micromamba, mamba or conda on PATH." >&2 && return 1; }
  "$conda" create --quiet --yes --prefix "$1" --override-channels --channel conda-forge "${@:2}" >/dev/null
}

pytest_on_all_cores() {
  python -m pytest -q --numprocesses auto --maxprocesses 8 --dist loadfile "$@"
}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
