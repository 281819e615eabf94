# Tests a Redis-compatible server with redlin on four machines, and merges the results.
# Copy this file to .github/workflows/, set the two values under `env`, and add the steps that build your server.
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
  SERVER: redis-server --bind 127.0.0.1 --port {port} --dir {dir}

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
      - name: Install redlin and the server
        run: apt-get update && apt-get install --yes "$REDLIN_PACKAGE" redis-server
      - name: Search
        # The merge gives the verdict, so that it lists each anomaly once.
        continue-on-error: true
        env:
          SHARD: ${{ matrix.shard }}
        # To accept known deviations, commit an allow file and add `--allow redlin.allow`.
        run: >
          redlin run --spawn "$SERVER" --time 60s --keep-going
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
