#!/usr/bin/env bash
# Uses redlin as someone without its checkout would: use_outside.sh WAY SOURCE BUILD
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
  test -f "$1/share/doc/redlin/docs/../examples/github-actions/redlin.yml"
}

# check_example PROJECT [CMAKE OPTIONS]
check_example() {
  cmake -S "$@" -B example -G Ninja
  cmake --build example
  example/lock_free_stack | grep '^Linearizable'
}

# block FENCE N prints the library page's Nth block that opens with this fence, or with N = 0 all but the first.
block() {
  awk -v fence="$1" -v wanted="$2" '
    /^```/ { inside = !inside; chosen = inside && $0 == fence && (++count == wanted || (!wanted && count > 1)); next }
    chosen' "$source/docs/library.md"
}

# The page's later examples go on from its first, so all make one program.
check_manual() {
  local fence=\`\`\` status=0
  mkdir manual
  {
    block "${fence}cpp" 0 | grep '^#include'
    block "${fence}cpp" 1 | head -n -2
    block "${fence}cpp" 0 | grep -v '^#include'
    block "${fence}cpp" 1 | tail -n 2
  } >manual/my_test.cpp
  {
    block "${fence}cmake" 1
    echo 'find_package(GTest REQUIRED)'
    echo 'target_link_libraries(my_test PRIVATE GTest::gmock)'
  } >manual/CMakeLists.txt
  cmake -S manual -B manual/build -G Ninja "$@"
  cmake --build manual/build
  manual/build/my_test >printed || status=$?
  ((status == 1))
  block "$fence" 1 | diff - printed
  grep -q 'network partition' history.html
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
    check_manual "-DCMAKE_PREFIX_PATH=$work/moved"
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
