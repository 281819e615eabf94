#!/usr/bin/env python3
"""Server CPU for each command family, on small values and on collections of a million: the engine beside Redis.

redis-benchmark sends the commands, 32 deep. A ratio above 1 means that the engine is cheaper.
"""
import argparse
import subprocess
from collections.abc import Sequence
from contextlib import ExitStack

from servers import Server, add_rivals_option, contenders, drain, encode, running

MILLION = 1_000_000
QUICK, SLOW, WHOLE = 64_000, 32, 2
# redis-benchmark replaces each ? with a random number below a million, in 12 digits.
CASES = [
    (QUICK, "GET key:?"), (QUICK, "SET key:? value"), (QUICK, "INCR counter:?"), (QUICK, "APPEND log x"),
    (QUICK, "MGET key:? key:? key:? key:?"), (QUICK, "MSET key:? a key:? b key:? c"), (QUICK, "INCRBYFLOAT float 0.5"),
    (QUICK, "EXPIRE key:? 9999"), (QUICK, "EXISTS key:?"), (QUICK, "SETBIT bits 999999 1"), (6400, "BITCOUNT bits"),
    (QUICK, "BITFIELD bits INCRBY u8 #7 1"), (QUICK, "SCAN 0"), (QUICK, "RANDOMKEY"), (QUICK, "DBSIZE"),
    (QUICK, "LRANGE small-list 0 -1"), (QUICK, "HGETALL small-hash"), (QUICK, "SMEMBERS small-set"),
    (QUICK, "ZRANGE small-zset 0 -1 WITHSCORES"), (QUICK, "SORT small-list"), (QUICK, "SUNION small-set none"),
    (QUICK, "RPUSH new-list:? a"), (QUICK, "HSET new-hash:? a b"), (QUICK, "SADD new-set:? a"),
    (QUICK, "ZADD new-zset:? 1 a"),
    (QUICK, "LPUSH list x"), (QUICK, "LPOP list"), (QUICK, "LMOVE list list LEFT RIGHT"), (QUICK, "LINDEX list 500000"),
    (6400, "LRANGE list 500000 500099"), (SLOW, "LINSERT list BEFORE 000000500000 x"), (SLOW, "LREM list 1 x"),
    (SLOW, "LPOS list none"), (WHOLE, "SORT list ALPHA LIMIT 0 10"), (QUICK, "SORT list BY nosort LIMIT 5 5"),
    (QUICK, "HGET hash ?"), (QUICK, "HSET hash ? v"), (QUICK, "HRANDFIELD hash 5"), (QUICK, "HSCAN hash 0"),
    (WHOLE, "HGETALL hash"),
    (QUICK, "SISMEMBER set ?"), (QUICK, "SINTER set small-set"), (QUICK, "SDIFF small-set set"),
    (QUICK, "SINTERCARD 2 set set LIMIT 5"), (WHOLE, "SUNIONSTORE copy set small-set"), (QUICK, "SPOP set"),
    (QUICK, "SADD set ?"),
    (QUICK, "ZSCORE zset ?"), (QUICK, "ZRANK zset ?"), (QUICK, "ZCOUNT zset ? +inf"),
    (QUICK, "ZRANGE zset ? +inf BYSCORE LIMIT 0 10"), (QUICK, "ZADD zset ? ?"), (QUICK, "ZINTER 2 zset small-zset"),
    (WHOLE, "ZUNIONSTORE copy 2 zset small-zset"), (WHOLE, "COPY zset copy REPLACE"), (QUICK, "ZPOPMIN zset"),
    (QUICK, "ZREM zset ?"),
]


def numbers(first: int, count: int) -> list[str]:
    return [f"{number:012}" for number in range(first, first + count)]


def collections(prefix: str, elements: list[str]) -> list[list[str]]:
    doubled = [word for element in elements for word in (element, element)]
    return [["RPUSH", f"{prefix}list", *elements], ["SADD", f"{prefix}set", *elements],
            ["HSET", f"{prefix}hash", *doubled], ["ZADD", f"{prefix}zset", *doubled]]


def send_to_all(servers: Sequence[Server], commands: list[list[str]]) -> None:
    request = encode(commands)
    for server in servers:
        with server.connect() as connection:
            connection.sendall(request)
            drain(connection)


def fill(servers: Sequence[Server]) -> list[float]:
    """Gives each server's bytes of memory for one of a million small keys."""
    step = 10_000
    before = [server.resident_bytes() for server in servers]
    for first in range(0, MILLION, step):
        send_to_all(servers, [["MSET"] + [word for name in numbers(first, step) for word in (f"key:{name}", "value")]])
    key_bytes = [(server.resident_bytes() - empty) / MILLION for server, empty in zip(servers, before)]
    send_to_all(servers, collections("small-", numbers(0, 10)))
    for first in range(0, MILLION, step):
        send_to_all(servers, collections("", numbers(first, step)))
    return key_bytes


def microseconds(server: Server, count: int, command: str) -> float:
    before = server.cpu_seconds()
    subprocess.run(["redis-benchmark", "-h", "127.0.0.1", "-p", str(server.port), "-c", "1", "-P", str(min(count, 32)),
                    "-n", str(count), "-r", str(MILLION), *command.replace("?", "__rand_int__").split()],
                   check=True, stdout=subprocess.DEVNULL)
    return (server.cpu_seconds() - before) / count * 1e6


def print_row(name: str, costs: Sequence[float]) -> None:
    engine, best = costs[0], min(costs[1:])
    print(f"{name:<44}{engine:>14,.2f}{best:>14,.2f}{best / engine:>8.2f}x", flush=True)


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    add_rivals_option(cli)
    args = cli.parse_args()
    with ExitStack() as stack:
        servers = [stack.enter_context(running(command)) for command in contenders(args.against)]
        print(f"{'microseconds for each command':<44}{'engine':>14}{'best rival':>14}{'ratio':>9}")
        key_bytes = fill(servers)
        for count, command in CASES:
            print_row(command, [microseconds(server, count, command) for server in servers])
        print_row("bytes for each of a million small keys", key_bytes)


if __name__ == "__main__":
    main()
