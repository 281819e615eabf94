# Tests a Redis-compatible server with redlin on four machines, and fails on what the last good build does not do too.
# Copy this file to .github/workflows/, and set the values under `env`.
name: redlin

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

env:
  # Where you keep the package that `./dev package` builds. This one is in your repository.
  REDLIN_PACKAGE: ./ci/redlin.deb
  # What your build needs, and the command that builds a checkout.
  PACKAGES: build-essential pkg-config
  BUILD: make -j4
  # The commands that start this build and the last good one.
  SERVER: new/src/redis-server --bind 127.0.0.1 --port {port} --dir {dir}
  BASELINE: old/src/redis-server --bind 127.0.0.1 --port {port} --dir {dir}

jobs:
  shard:
    runs-on: ubuntu-latest
    container: debian:12
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
        with:
          path: new
      - uses: actions/checkout@v4
        with:
          # What a pull request merges into, or the branch before a push.
          ref: ${{ github.event.pull_request.base.sha || github.event.before }}
          path: old
      - name: Install redlin
        working-directory: new
        run: apt-get update && echo "$PACKAGES" | xargs apt-get install --yes "$REDLIN_PACKAGE"
      - name: Build both
        run: (cd new && sh -c "$BUILD") && (cd old && sh -c "$BUILD")
      - name: Search
        # The merge gives the verdict, so that it lists each anomaly once.
        continue-on-error: true
        env:
          SHARD: ${{ matrix.shard }}
        # To accept a new deviation, commit an allow file and add `--allow new/redlin.allow`.
        run: >
          redlin run --spawn "$SERVER" --baseline "$BASELINE" --time 60s --keep-going
          --seed "$GITHUB_RUN_ID" --shard "$SHARD/4" --out "shard-$SHARD"
      - uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: shard-${{ matrix.shard }}
          if-no-files-found: error

  verdict:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    container: debian:12
    steps:
      - uses: actions/checkout@v4
      - name: Install redlin
        run: apt-get update && apt-get install --yes "$REDLIN_PACKAGE"
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards
      - name: Merge
        run: redlin merge shards/* --out redlin-out
      - name: Show the summary
        if: ${{ !cancelled() }}
        run: cat redlin-out/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: redlin-report
          path: redlin-out
