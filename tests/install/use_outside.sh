#!/usr/bin/env bash
# Uses redlin as someone without its checkout would: use_outside.sh program|find_package|fetch|deb SOURCE BUILD
set -euo pipefail
way=$1 source=$2 build=$3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# check_program PREFIX
check_program() {
  "$1/bin/redlin" --version
  "$1/bin/redlin" run --seed 1 --time 0.3s
  local status=0
  "$1/bin/redlin" run --seed 1 --time 60s --bug watch-compares-values || status=$?
  ((status == 1))
  compgen -G "$1/share/redlin/regressions/*" >/dev/null
  compgen -G "$1/share/redlin/examples/scenarios/*" >/dev/null
}

# check_example PROJECT [CMAKE OPTIONS]
check_example() {
  cmake -S "$@" -B example -G Ninja
  cmake --build example
  example/lock_free_stack | grep '^Linearizable'
}

case $way in
  program)
    cmake --install "$build" --prefix prefix >/dev/null
    check_program "$work/prefix"
    ;;
  find_package)
    cmake --install "$build" --prefix prefix >/dev/null
    # A package must work wherever it is moved.
    mv prefix moved
    check_example moved/share/redlin/examples/library "-DCMAKE_PREFIX_PATH=$work/moved"
    ;;
  fetch)
    commit=$(git -C "$source" rev-parse HEAD) || exit 77
    check_example "$source/tests/install/fetch" "-DREDLIN_URL=file://$source" "-DREDLIN_COMMIT=$commit"
    ;;
  deb)
    command -v dpkg-shlibdeps >/dev/null || exit 77
    cpack --config "$build/CPackConfig.cmake" -B "$work"
    dpkg-deb --field redlin_*.deb Depends | tee /dev/stderr | grep liblua5.1-0 | grep lua-cjson | grep -q libssl3
    dpkg-deb --extract redlin_*.deb root
    check_program "$work/root/usr"
    ;;
  *) exit 2 ;;
esac
