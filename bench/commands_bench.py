#!/usr/bin/env python3
"""Server CPU for each command family, on small values and on collections of a million: the engine beside Redis.

First come the memory of small keys, and the time to reclaim expired keys that nobody reads. Then redis-benchmark
sends the commands, 32 deep. Ten clients subscribe to `news` and to `alerts:*`. A ratio above 1 means that the engine
is cheaper than the best of its rivals. A rival that refuses a command shows a dash.
"""
import argparse
import math
import re
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from servers import Server, add_rivals_option, contenders, encode, resident_bytes, running

MILLION = 1_000_000
STEP = 10_000
QUICK, SOME, SLOW, WHOLE = 32_000, 3200, 16, 1
# redis-benchmark replaces each ? with a random number below a million, in 12 digits.
CASES = [
    (QUICK, "GET key:?"), (QUICK, "SET key:? value"), (QUICK, "INCR counter:?"), (QUICK, "APPEND log x"),
    (QUICK, "MGET key:? key:? key:? key:?"), (QUICK, "MSET key:? a key:? b key:? c"), (QUICK, "INCRBYFLOAT float 0.5"),
    (QUICK, "EXPIRE key:? 9999"), (QUICK, "EXISTS key:?"), (QUICK, "DEL counter:?"), (QUICK, "SCAN 0"),
    (QUICK, "RANDOMKEY"), (QUICK, "DBSIZE"), (WHOLE, "KEYS none*"), (QUICK, "WATCH log"), (QUICK, "PING"),
    (SOME, "INFO"), (QUICK, "EVAL return(1) 0"), (QUICK, "SWAPDB 1 2"),
    (QUICK, "SETBIT bits 999999 1"), (SOME, "BITCOUNT bits"), (SOME, "BITPOS bits 1"),
    (SOME, "BITOP XOR copy bits bits"), (QUICK, "BITFIELD bits INCRBY u8 #7 1"),
    (QUICK, "LRANGE small-list 0 -1"), (QUICK, "HGETALL small-hash"), (QUICK, "SMEMBERS small-set"),
    (QUICK, "ZRANGE small-zset 0 -1 WITHSCORES"), (QUICK, "SORT small-list"), (QUICK, "SUNION small-set none"),
    (QUICK, "RPUSH new-list:? a"), (QUICK, "HSET new-hash:? a b"), (QUICK, "SADD new-set:? a"),
    (QUICK, "ZADD new-zset:? 1 a"),
    (2 * QUICK, "LPUSH list x"), (2 * QUICK, "LPOP list"), (QUICK, "LMOVE list list LEFT RIGHT"),
    (SOME, "LINDEX list 500000"), (SOME, "LRANGE list 500000 500099"), (SLOW, "LINSERT list BEFORE 000000500000 x"),
    (SLOW, "LREM list 1 x"), (SLOW, "LPOS list none"), (WHOLE, "SORT list ALPHA LIMIT 0 10"),
    (QUICK, "SORT list BY nosort LIMIT 5 5"), (WHOLE, "COPY list list-copy"),
    (QUICK, "HGET hash ?"), (QUICK, "HSET hash ? v"), (QUICK, "HRANDFIELD hash 5"), (QUICK, "HSCAN hash 0"),
    (WHOLE, "HGETALL hash"), (WHOLE, "COPY hash hash-copy"), (WHOLE, "DEL hash-copy"),
    (QUICK, "SISMEMBER set ?"), (QUICK, "SINTER set small-set"), (QUICK, "SDIFF small-set set"),
    (QUICK, "SINTERCARD 2 set set LIMIT 5"), (WHOLE, "SUNIONSTORE set-copy set small-set"), (QUICK, "SPOP set"),
    (QUICK, "SADD set ?"),
    (QUICK, "ZSCORE zset ?"), (QUICK, "ZRANK zset ?"), (QUICK, "ZCOUNT zset ? +inf"),
    (QUICK, "ZRANGE zset ? +inf BYSCORE LIMIT 0 10"), (QUICK, "ZADD zset ? ?"), (QUICK, "ZINTER 2 zset small-zset"),
    (WHOLE, "ZUNIONSTORE zset-union 2 zset small-zset"), (WHOLE, "COPY zset zset-copy"),
    (WHOLE, "ZREMRANGEBYRANK zset-copy 1 -2"), (QUICK, "ZPOPMIN zset"), (QUICK, "ZREM zset ?"),
    (QUICK, "SET key:? value IFEQ value"), (QUICK, "SET key:? value IFDNE 0123456789abcdef"), (QUICK, "DIGEST key:?"),
    (SOME, "DIGEST bits"), (QUICK, "MSETEX 2 key:? a key:? b EX 9999"), (QUICK, "DELEX key:? IFNE a"),
    (QUICK, "INCREX counter:? UBOUND 9 EX 9999 ENX"), (QUICK, "INCREX float BYFLOAT 0.5"),
    (SOME, "BITOP DIFF copy bits bits bits"), (SOME, "BITOP DIFF1 copy bits bits bits"),
    (SOME, "BITOP ANDOR copy bits bits bits"), (SOME, "BITOP ONE copy bits bits bits"),
    (QUICK, "HSETEX new-hash:? EX 9999 FIELDS 1 a b"), (QUICK, "HEXPIRE small-hash 9999 FIELDS 1 000000000005"),
    (QUICK, "HEXPIRE hash 9999 FIELDS 1 ?"), (QUICK, "HSETEX hash EX 8888 FIELDS 1 ? v"),
    (QUICK, "HGETEX hash EX 7777 FIELDS 1 ?"), (QUICK, "HTTL hash FIELDS 2 ? ?"), (QUICK, "HPERSIST hash FIELDS 1 ?"),
    (QUICK, "HGETDEL hash FIELDS 1 ?"),
    (QUICK, "PUBLISH unheard text"), (QUICK, "PUBLISH news text"), (QUICK, "PUBLISH alerts:? text"),
    (QUICK, "SPUBLISH news text"), (QUICK, "PUBSUB NUMSUB news"), (QUICK, "SUBSCRIBE channel:?"),
    (QUICK, "UNSUBSCRIBE channel:?"),
    (QUICK, "WAIT 0 0"), (QUICK, "ROLE"), (QUICK, "CLIENT SETNAME name"), (SOME, "CLIENT LIST"),
    (QUICK, "OBJECT ENCODING key:?"), (QUICK, "MEMORY USAGE small-hash"), (QUICK, "MEMORY USAGE hash"),
    (QUICK, "XADD stream * field value"), (QUICK, "XADD new-stream:? * field value"),
    (QUICK, "XADD capped MAXLEN 1000 * field value"), (QUICK, "XADD capped MAXLEN ~ 1000 * field value"),
    (QUICK, "XADD capped IDMP producer ? * field value"), (QUICK, "XADD capped IDMPAUTO producer * field ?"),
    (QUICK, "XLEN stream"), (QUICK, "XRANGE stream ? + COUNT 10"), (QUICK, "XREVRANGE stream + - COUNT 1"),
    (QUICK, "XREAD COUNT 10 STREAMS stream ?"), (WHOLE, "XRANGE stream - +"),
    (QUICK, "XREADGROUP GROUP fresh worker COUNT 1 STREAMS stream >"),
    (QUICK, "XREADGROUP GROUP fresh worker COUNT 10 NOACK STREAMS stream >"),
    (QUICK, "XREADGROUP GROUP busy worker COUNT 10 STREAMS stream ?"),
    (QUICK, "XREADGROUP GROUP busy other COUNT 1 CLAIM 0 STREAMS stream >"),
    (QUICK, "XPENDING stream busy"), (QUICK, "XPENDING stream busy ? + 10"), (QUICK, "XCLAIM stream busy other 0 ?"),
    (QUICK, "XAUTOCLAIM stream busy other 0 ? COUNT 10"), (QUICK, "XNACK stream busy FAIL IDS 1 ?"),
    (QUICK, "XACK stream busy ?"), (QUICK, "XACKDEL stream busy ACKED IDS 1 ?"), (QUICK, "XDEL stream ?"),
    (QUICK, "XDELEX stream DELREF IDS 1 ?"), (QUICK, "XINFO STREAM stream"), (QUICK, "XINFO GROUPS stream"),
    (QUICK, "XGROUP CREATECONSUMER stream fresh ?"), (QUICK, "XGROUP SETID stream fresh ?"),
    (WHOLE, "COPY stream stream-copy"), (WHOLE, "XTRIM stream-copy MAXLEN 0 DELREF"), (WHOLE, "XTRIM stream MAXLEN 0"),
]
SUBSCRIBERS = 10


def numbers(first: int, count: int) -> list[str]:
    return [f"{number:012}" for number in range(first, first + count)]


def collections(prefix: str, elements: list[str]) -> list[list[str]]:
    doubled = [word for element in elements for word in (element, element)]
    return [["RPUSH", f"{prefix}list", *elements], ["SADD", f"{prefix}set", *elements],
            ["HSET", f"{prefix}hash", *doubled], ["ZADD", f"{prefix}zset", *doubled]]


def send_to_all(servers: Sequence[Server], commands: list[list[str]]) -> None:
    request = encode(commands)
    for server in servers:
        server.exchange(request)


def add_keys(servers: Sequence[Server]) -> list[float]:
    """Gives each server's bytes of memory for one of a million small keys."""
    before = [resident_bytes(server.pid) for server in servers]
    for first in range(0, MILLION, STEP):
        send_to_all(servers, [["MSET"] + [word for name in numbers(first, STEP) for word in (f"key:{name}", "value")]])
    return [(resident_bytes(server.pid) - empty) / MILLION for server, empty in zip(servers, before)]


def add_collections(servers: Sequence[Server]) -> None:
    send_to_all(servers, collections("small-", numbers(0, 10)))
    for first in range(0, MILLION, STEP):
        send_to_all(servers, collections("", numbers(first, STEP)))


def add_stream(servers: Sequence[Server]) -> None:
    """A million entries, all of them pending in the group `busy` and none yet read by the group `fresh`."""
    send_to_all(servers, [["XGROUP", "CREATE", "stream", group, "0", "MKSTREAM"] for group in ("busy", "fresh")])
    for first in range(1, MILLION, STEP):
        send_to_all(servers, [["XADD", "stream", number, "field", "value"] for number in numbers(first, STEP)]
                    + [["XREADGROUP", "GROUP", "busy", "worker", "STREAMS", "stream", ">"]])


def reclaim_ms(server: Server) -> float:
    """From the common deadline of 100,000 keys until INFO counts none of them."""
    deadline = time.time() + 0.5
    script = "for i = 1, 100000 do redis.call('SET', i, 'value', 'PXAT', ARGV[1]) end"
    server.ask([["SELECT", "9"], ["EVAL", script, "0", str(int(deadline * 1000))]])
    while re.search(rb"db9:keys=[1-9]", server.ask([["INFO", "keyspace"]])):
        time.sleep(0.01)
    return (time.time() - deadline) * 1000


@contextmanager
def subscribed(server: Server) -> Iterator[None]:
    subscriptions = [["SUBSCRIBE", "news"], ["SSUBSCRIBE", "news"], ["PSUBSCRIBE", "alerts:*"]]

    def listen(connection: socket.socket) -> None:
        while connection.recv(1 << 16):
            pass

    with ExitStack() as stack:
        pool = stack.enter_context(ThreadPoolExecutor(SUBSCRIBERS))
        for _ in range(SUBSCRIBERS):
            connection = stack.enter_context(server.connect())
            connection.settimeout(None)
            connection.sendall(encode(subscriptions))
            pool.submit(listen, connection)
            stack.callback(connection.shutdown, socket.SHUT_RDWR)
        yield


def microseconds(server: Server, count: int, command: str) -> float:
    """Infinite if the server refuses the command."""
    before = server.cpu_seconds()
    done = subprocess.run(
        ["redis-benchmark", "-h", "127.0.0.1", "-p", str(server.port), "-c", "1", "-P", str(min(count, 32)),
         "-n", str(count), "-r", str(MILLION), *command.replace("?", "__rand_int__").split()],
        capture_output=True, text=True)
    if "Error from server" in done.stderr:
        return math.inf
    done.check_returncode()
    if count == WHOLE:
        time.sleep(0.2)  # What a server frees in the background counts too.
    return (server.cpu_seconds() - before) / count * 1e6


def print_row(name: str, costs: Sequence[float]) -> float:
    if math.isinf(costs[0]):
        raise SystemExit(f"the engine refused {name}")
    ratio = min(costs[1:]) / costs[0]
    print(f"{name:<46}", *(f"{cost:>12,.2f}" if cost < math.inf else f"{'-':>12}" for cost in costs),
          f"{ratio:>8.2f}x" if ratio < math.inf else "", flush=True)
    return ratio


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    add_rivals_option(cli)
    args = cli.parse_args()
    with ExitStack() as stack:
        servers = [stack.enter_context(running(command)) for command in contenders(args.against)]
        print(f"{'':<46}", *(f"{server.name():>12}" for server in servers), "  to best")
        print_row("bytes for each of a million small keys", add_keys(servers))
        print_row("milliseconds to reclaim 100,000 expired keys", [reclaim_ms(server) for server in servers])
        add_collections(servers)
        add_stream(servers)
        for server in servers:
            stack.enter_context(subscribed(server))
        print("microseconds of CPU for one:")
        ratios = sorted((print_row(command, [microseconds(server, count, command) for server in servers]), command)
                        for count, command in CASES)
    ratios = [(ratio, command) for ratio, command in ratios if ratio < math.inf]
    print(f"median {ratios[len(ratios) // 2][0]:.2f}x; lowest",
          ", ".join(f"{ratio:.2f}x {command.split()[0]}" for ratio, command in ratios[:3]))


if __name__ == "__main__":
    main()
