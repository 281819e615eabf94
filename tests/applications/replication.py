#!/usr/bin/env python3
"""Runs redlin on real replicas, sentinels and clusters. Use `./dev replication`."""
import argparse
import json
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from lossy_proxy import forwarding
from replication_link import Change, link_to
from servers import Server, redis_command, redlin, running

Summary = dict[str, Any]
REGRESSIONS = Path(__file__).resolve().parents[2] / "histories" / "regressions"
ALLOW_KNOWN = ["--allow", str(REGRESSIONS / "redis-8.8.0" / "not-replicated.allow")]


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit("the servers did not get ready")
        time.sleep(0.02)


def run(words: list[str], meanwhile: Callable[["subprocess.Popen[str]"], None] | None = None) -> Summary:
    """The files of a run are kept, for a surprise."""
    out = tempfile.mkdtemp(prefix="redlin-")
    command = [redlin(), "run", "--seed", "1", "--json", "--out", out, *words]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as ran, ExitStack() as stack:
        stack.callback(ran.kill)  # If `meanwhile` gives up, the run must not last its hour.
        if meanwhile:
            meanwhile(ran)
        summary: Summary = json.loads(ran.communicate()[0])
    return summary | {"out": out}


def count_of(summary: Summary, name: str) -> int:
    return sum(count["value"] for count in summary["exercised"] if count["name"] == name)


def kinds_of(summary: Summary) -> set[str]:
    return {anomaly["kind"] for anomaly in summary["anomalies"]}


def url_of(port: int) -> str:
    return f"redis://127.0.0.1:{port}"


def is_linked(replica: Server) -> bool:
    return b"master_link_status:up" in replica.ask([["INFO", "replication"]])


def hold_no_keys(*servers: Server) -> bool:
    return all(b"keys=" not in server.ask([["INFO", "keyspace"]]) for server in servers)


class Trials:
    """Each public method gives a summary, and whether it is as it should be."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.command = redis_command(arguments.server) + ["--repl-diskless-sync-delay", "0"]
        self.spawn = shlex.join(self.command) + " --port {port} --dir {dir}"
        self.time: str = arguments.time
        self.failovers: int = arguments.failovers

    @contextmanager
    def _pair(self, change: Change | None = None) -> Iterator[tuple[Server, Server]]:
        with running(self.command) as primary, running(self.command) as replica, ExitStack() as stack:
            port = stack.enter_context(link_to(primary, change)) if change else primary.port
            replica.ask([["REPLICAOF", "127.0.0.1", str(port)]])
            wait_until(lambda: is_linked(replica))
            yield primary, replica

    @contextmanager
    def _sentinel(self, primary: Server) -> Iterator[Server]:
        with tempfile.TemporaryDirectory() as folder:
            settings = Path(folder, "sentinel.conf")
            settings.write_text(f"bind 127.0.0.1\nsentinel monitor main 127.0.0.1 {primary.port} 1\n"
                                "sentinel down-after-milliseconds main 3000\nsentinel failover-timeout main 5000\n")
            with running([self.command[0], str(settings), "--sentinel"]) as sentinel:
                # Its own periods would make each failover take over ten seconds.
                sentinel.ask([["SENTINEL", "DEBUG", "info-period", "100", "ping-period", "100",
                               "publish-period", "100"]])
                yield sentinel

    def _through_link(self, change: Change, kind: str) -> tuple[Summary, bool]:
        with self._pair(change) as (primary, replica):
            # The run ends at its first anomaly, so it skips the commands with known faults.
            summary = run(["--target", url_of(primary.port), "--replica", url_of(replica.port), "--time", "60s",
                           "--shrink-time", "2s", "--skip", "BITFIELD,XDELEX"])
        return summary, kinds_of(summary) == {kind}

    def healthy_replica(self) -> tuple[Summary, bool]:
        with self._pair() as (primary, replica):
            summary = run(["--target", url_of(primary.port), "--replica", url_of(replica.port), "--time", self.time,
                           *ALLOW_KNOWN])
            is_clean = hold_no_keys(primary)
        return summary, summary["verdict"] == "pass" and count_of(summary, "reads from replicas") > 0 and is_clean

    def link_without_transactions(self) -> tuple[Summary, bool]:
        return self._through_link(lambda words: [] if words[0].upper() in (b"MULTI", b"EXEC") else words,
                                  "replica-state-impossible")

    def link_with_later_deadlines(self) -> tuple[Summary, bool]:
        def change(words: list[bytes]) -> list[bytes]:
            is_deadline = words[0].upper() == b"PEXPIREAT"
            return [*words[:2], b"%d" % (int(words[2]) + 1), *words[3:]] if is_deadline else words

        return self._through_link(change, "replica-differs")

    def killed_nodes(self) -> tuple[Summary, bool]:
        summary = run(["--spawn", self.spawn + " --appendonly yes --appendfsync always", "--spawn-replicas", "1",
                       "--faults", "kill,pause", "--time", self.time, *ALLOW_KNOWN])
        return summary, summary["verdict"] == "pass"

    def moving_slots(self) -> tuple[Summary, bool]:
        with tempfile.NamedTemporaryFile("w") as allowed:
            # docs/anomalies.md describes this fault of Redis.
            allowed.write("watch-misses-write *: the key was created on the other node\n"
                          "watch-compares-values *: it was also deleted there\n")
            allowed.flush()
            summary = run(["--spawn", self.spawn + " --cluster-enabled yes", "--spawn-cluster", "3", "--faults", "move",
                           "--allow", allowed.name, "--shrink-time", "0", "--time", self.time])
        return summary, summary["verdict"] == "pass" and count_of(summary, "rounds across a move") > 0

    def sentinel_failovers(self) -> tuple[Summary, bool]:
        with self._pair() as servers, self._sentinel(servers[0]) as sentinel:
            def fail_over(ran: "subprocess.Popen[str]") -> None:
                for number in range(self.failovers):
                    old, new = servers[number % 2], servers[1 - number % 2]
                    time.sleep(0.5)
                    wait_until(lambda: sentinel.ask([["SENTINEL", "FAILOVER", "main"]]).startswith(b"+OK"))
                    wait_until(lambda: is_linked(old) and not is_linked(new))
                time.sleep(0.5)
                ran.send_signal(signal.SIGINT)

            summary = run(["--target", f"redis+sentinel://127.0.0.1:{sentinel.port}/main", "--durability", "snapshot",
                           "--time", "1h"], fail_over)
            is_clean = hold_no_keys(servers[self.failovers % 2])
        return summary, summary["verdict"] == "pass" and count_of(summary, "rounds across a failover") > 0 and is_clean

    def failover_behind_a_proxy(self) -> tuple[Summary, bool]:
        with self._pair() as (primary, replica), forwarding(primary) as proxy:
            def fail_over(_: "subprocess.Popen[str]") -> None:
                wait_until(lambda: re.search(rb"keys=\d\d", primary.ask([["INFO", "keyspace"]])))
                replica.ask([["REPLICAOF", "NO", "ONE"]])
                proxy.upstream = replica
                primary.ask([["CLIENT", "KILL", "TYPE", "normal"], ["REPLICAOF", "127.0.0.1", str(replica.port)]])

            summary = run(["--target", url_of(proxy.port), "--durability", "snapshot", "--time", "4s"], fail_over)
        return summary, summary["verdict"] == "pass" and count_of(summary, "rounds across a failover") > 0

    def failover_with_the_link_held(self) -> tuple[Summary, bool]:
        held = threading.Event()
        with self._pair(lambda words: [] if held.is_set() else words) as (primary, replica), \
                forwarding(primary) as proxy:
            def fail_over(_: "subprocess.Popen[str]") -> None:
                held.set()
                wait_until(lambda: re.search(rb"keys=\d\d", primary.ask([["INFO", "keyspace"]])))
                time.sleep(0.5)
                replica.ask([["REPLICAOF", "NO", "ONE"]])
                proxy.upstream = replica
                primary.ask([["CLIENT", "KILL", "TYPE", "normal"]])

            summary = run(["--target", url_of(proxy.port), "--time", "20s", "--shrink-time", "0"], fail_over)
        return summary, kinds_of(summary) == {"acknowledged-write-lost"}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="run only the trials whose names hold one of these")
    parser.add_argument("--server", default="redis-server")
    parser.add_argument("--time", default="3s", help="for each run that should pass")
    parser.add_argument("--failovers", type=int, default=2)
    arguments = parser.parse_args()
    trials = Trials(arguments)
    wrong = 0
    for name in vars(Trials):
        if name.startswith("_") or (arguments.names and not any(part in name for part in arguments.names)):
            continue
        summary, is_right = getattr(trials, name)()
        counts = ", ".join(f"{count['value']:,} {count['name']}" for count in summary["exercised"]
                           if re.search("across|replicas|kills|aside", count["name"]))
        print(f"{name:28} {summary['verdict']:9} {summary['seconds']:6.1f} s {summary['operations']:11,} operations",
              counts, *(anomaly["identity"] for anomaly in summary["anomalies"]), flush=True)
        if is_right:
            shutil.rmtree(summary["out"])
        else:
            wrong += 1
            print(f"  that is wrong: see {summary['out']}", summary["undecided"], summary["inputs"], file=sys.stderr)
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
