# Sourced by every script here: stop at the first failure, work from the root, and prefer the project's own programs.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
export PATH="$PWD/build/bin:$PWD/.venv/bin:$PATH"

step() {
  printf '\n== %s (at %d s)\n' "$1" "$SECONDS"
}

# build PRESET
build() {
  cmake --preset "$1" --log-level=WARNING >/dev/null
  cmake --build --preset "$1" -- --quiet
}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
