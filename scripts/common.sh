# Sourced by the scripts, which then run in the project's root.
# shellcheck shell=bash

set -euo pipefail
cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.."

build_packages=(
  cmake g++ ninja-build libboost-dev libcli11-dev libdw-dev libelf-dev libfmt-dev libsqlite3-dev
  libsqlitecpp-dev libtomlplusplus-dev libxxhash-dev libzydis-dev nettle-dev nlohmann-json3-dev z3
)

say() { printf '\n== %s\n' "$*" >&2; }

# Shows a command's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || { printf '%s\n' "$output" >&2; return 1; }
}

# Installs those of the Debian packages that are missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "There is no apt-get here; assuming that you have the equivalents of: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query --show --showformat=' ${db:Status-Status}' "$package" 2>/dev/null) == *" installed"* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || { echo "As root, run: apt-get install ${missing[*]}" >&2; return 1; }
    as_root=(sudo)
  fi
  say "Installing ${missing[*]}"
  # One unreachable source fails the update, though the packages may come from another.
  quietly "${as_root[@]}" apt-get update || true
  quietly "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install --yes --no-install-recommends -o DPkg::Lock::Timeout=300 "${missing[@]}"
}

# Debian's npm conflicts with a Node that came from elsewhere.
install_npm() { command -v npm >/dev/null || install_packages npm; }

# configure FOLDER [CMAKE OPTION]...
configure() {
  # Unlike -G, the variable leaves alone a folder that was set up for another generator.
  # Compiling and linting each folder as one unit reads the standard headers once, not once a file.
  CMAKE_GENERATOR=Ninja quietly cmake -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 \
    -S . -B "$@"
}

# build FOLDER [TARGET]...
build() {
  cmake --build "$1" --parallel "$(nproc)" ${2:+--target} "${@:2}"
}

# Makes build/bin/lockstep. A folder that builds the tests goes on doing so.
build_program() {
  install_packages "${build_packages[@]}"
  local options=(-DCMAKE_BUILD_TYPE=Release)
  [[ -e build/CTestTestfile.cmake ]] || options+=(-DLOCKSTEP_TESTS=OFF)
  [[ -e build/bin/lockstep ]] || say "Building Lockstep, which takes a few minutes the first time"
  configure build "${options[@]}"
  quietly build build lockstep
}
