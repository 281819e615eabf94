#!/usr/bin/env python3
"""redis-benchmark's rate through `redlin record`, beside its rate straight to Redis, and the recorder's memory.

Each figure is the best of three runs, which alternate. The recording is thrown away unjudged.
"""
import argparse
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from servers import Server, redis_command, redlin, resident_bytes, running

CASES = ["-t set", "-t get", "-t set -c 1", "-t set -P 16", "-t get -P 16", "-t set -d 4096", "-t lrange_100"]


@contextmanager
def recording(server: Server) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder, subprocess.Popen(
            [redlin(), "record", "--target", f"redis://127.0.0.1:{server.port}", "--out", folder],
            stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr
            line = process.stderr.readline()
            listening = re.search(r"recording redis://127.0.0.1:(\d+)", line)
            if not listening:
                raise SystemExit(line)
            yield Server(process.pid, int(listening[1]))
        finally:
            process.kill()


def rate(server: Server, case: str, requests: int) -> float:
    count = requests * 8 if "-P" in case else requests // 2 if re.search("-c|-d|lrange", case) else requests
    output = subprocess.run(["redis-benchmark", "-p", str(server.port), "-n", str(count), "--csv", *case.split()],
                            capture_output=True, text=True, check=True).stdout
    return float(output.splitlines()[-1].split('","')[1])


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--requests", type=int, default=100_000)
    requests = cli.parse_args().requests
    print(f"{'redis-benchmark':<16} {'direct':>10} {'recorded':>10} {'ratio':>6}   MB after each run")
    for case in CASES:
        with running(redis_command()) as server, recording(server) as proxy:
            runs = [(rate(server, case, requests), rate(proxy, case, requests), resident_bytes(proxy.pid) / 1e6)
                    for _ in range(3)]
        direct, recorded, megabytes = zip(*runs)
        print(f"{case:<16} {max(direct):10,.0f} {max(recorded):10,.0f} {max(recorded) / max(direct):6.2f}  ",
              *(f"{each:.1f}" for each in megabytes), flush=True)


if __name__ == "__main__":
    main()
