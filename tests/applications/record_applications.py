#!/usr/bin/env python3
"""Records real libraries on real servers. Run it through `./dev applications`, which installs both.

Each is recorded three times on one server that holds other data. The first and the second must pass, and the second
starts from the keys and the cached scripts that the first left. In the third the server loses a write, which must
be caught.
"""
import argparse
import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from lossy_proxy import losing_one_write
from servers import Server, redis_command, redlin, running

HERE = Path(__file__).resolve().parent
PASS, ANOMALY = 0, 1


@dataclass
class Application:
    driver: str
    size: int
    lost_write: str  # One that the application later reads, and whose loss does not stall it.


APPLICATIONS = {
    "bullmq": Application("bullmq_driver.mjs", 40, r"(bull:orders:\d+:logs)\r\n.*?\r\nqueued\r\n"),
    # The result 10, pickled. Its job has no dependents, so the transaction that stores it never aborts.
    "rq": Application("rq_driver.py", 20, r"XADD\r\n\$\d+\r\n(rq:results:[^\r]+).*?gAVLCi4="),
    "celery": Application("celery_driver.py", 20, r"HSET\r\n\$7\r\n(unacked)\r\n"),
    "rate-limiter": Application("rate_limiter_driver.mjs", 100, r"(?i)eval.*?(rlflx:user-0)"),
    "lock": Application("lock_driver.py", 40, r"SET\r\n\$5\r\n(stock)"),
}

OTHER_DATA = ["SET stock 1000", "SET session text EX 600", "RPUSH list a b", "SADD set a b", "HSET hash a 1",
              "ZADD scores 0.1 a", "XADD log * a 1", "XGROUP CREATE log readers 0",
              "XREADGROUP GROUP readers first STREAMS log >"]


def record(program: list[str], port: int, options: list[str], expected: int) -> tuple[bool, str]:
    """Whether it ended as expected, and what to say of it. The files of a surprise are kept."""
    with tempfile.TemporaryDirectory() as folder:
        ended = subprocess.run([redlin(), "record", "--target", f"redis://127.0.0.1:{port}", "--json", "--out", folder,
                                *options, "--", *program], capture_output=True, text=True, timeout=300, check=False)
        summary = json.loads(ended.stdout)
        if ended.returncode != expected:
            kept = tempfile.mkdtemp(prefix="redlin-")
            Path(folder).rename(kept)
            return False, f"EXIT CODE {ended.returncode} in {kept}: {summary['inputs'][0]['message']} {ended.stderr}"
        found = summary["anomalies"]
        return True, f"caught as {found[0]['kind']}" if found else f"{summary['operations']} operations pass"


def trials(application: Application, server: Server, python: str) -> list[tuple[bool, str]]:
    program = ["node" if application.driver.endswith(".mjs") else python, str(HERE / application.driver),
               str(application.size)]
    # Valkey shows the text of a cached script, and Redis cannot.
    warm = [] if server.name().startswith("Valkey") else ["--cold-scripts"]
    server.ask([command.split() for command in OTHER_DATA])
    results = [record(program, server.port, [], PASS), record(program, server.port, warm, PASS)]
    with losing_one_write(server, application.lost_write) as port:
        return [*results, record(program, port, warm, ANOMALY)]


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(APPLICATIONS)} [all]")
    cli.add_argument("--python", required=True, help="one that has the libraries")
    cli.add_argument("--server", action="append", required=True, metavar="PROGRAM")
    arguments = cli.parse_args()
    if unknown := set(arguments.names) - set(APPLICATIONS):
        cli.error(f"there is no application {unknown.pop()}")

    def try_on_server(pair: tuple[str, str]) -> bool:
        name, program = pair
        with running(redis_command(program)) as server:
            results = trials(APPLICATIONS[name], server, arguments.python)
            sys.stdout.write(f"{name:<13} {server.name():<11} {'; '.join(text for _, text in results)}\n")
        return all(as_expected for as_expected, _ in results)

    with ThreadPoolExecutor(2) as pool:
        outcomes = list(pool.map(try_on_server, product(arguments.names or APPLICATIONS, arguments.server)))
    sys.exit(0 if all(outcomes) else 1)


if __name__ == "__main__":
    main()
