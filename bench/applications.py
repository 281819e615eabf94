"""What the clients of everyday Redis applications send."""
import itertools
import random
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from recording import Program

UNLOCK = "if redis.call('GET', KEYS[1]) == ARGV[1] then return redis.call('DEL', KEYS[1]) end return 0"
STAMP = ("local t = redis.call('TIME') redis.call('HSET', KEYS[1], 'seen', t[1]) "
         "return redis.call('HINCRBY', KEYS[1], 'hits', 1)")
WINDOW = ("local t = redis.call('TIME') local now = t[1] * 1000 + math.floor(t[2] / 1000) "
          "redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - 100) local n = redis.call('ZCARD', KEYS[1]) "
          "if n < 5 then redis.call('ZADD', KEYS[1], now, ARGV[1]) end return n")
ADD_JOB = ("local id = redis.call('INCR', KEYS[1]) "
           "redis.call('HSET', ARGV[1] .. id, 'data', ARGV[2]) return id")
VISIT = "return redis.call('INCR', 'visits:' .. ARGV[1])"
TAKE_DUE = ("local job = redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', ARGV[1], 'LIMIT', 0, 1)[1] "
            "if job then redis.call('ZREM', KEYS[1], job) end return job")


@dataclass
class Actor:
    """What a client's program knows."""
    number: int
    rng: random.Random
    ops: int
    serial: Iterator[int] = field(default_factory=itertools.count)

    def fresh(self) -> str:
        return f"{self.number}-{next(self.serial)}"

    def key(self, kind: str, count: int) -> str:
        return f"{kind}:{self.rng.randrange(count)}"


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def queue(me: Actor, producers: int) -> Program:
    while True:
        yield [["LPUSH", "jobs", me.fresh()] if me.number < producers else ["BRPOP", "jobs", "0.1"]]


def reliable_queue(me: Actor, producers: int, blocking: bool) -> Program:
    move = ["jobs", "active", "RIGHT", "LEFT"]
    while True:
        if me.number < producers:
            yield [["LPUSH", "jobs", me.fresh()]]
            continue
        (job,) = yield [["BLMOVE", *move, "0.1"] if blocking else ["LMOVE", *move]]
        if job is not None:
            yield [["LREM", "active", "1", job]]


def two_queues(me: Actor, producers: int) -> Program:
    while True:
        if me.number < producers:
            yield [["RPUSH", me.rng.choice(["high", "low"]), me.fresh()]]
        else:
            yield [["BLPOP", "high", "low", "0.1"]]


def leaderboard(me: Actor) -> Program:
    while True:
        player, roll = me.key("player", 1000), me.rng.random()
        if roll < 0.6:
            yield [["ZINCRBY", "board", str(me.rng.randint(1, 99)), player]]
        elif roll < 0.75:
            yield [["ZREVRANGE", "board", "0", "9", "WITHSCORES"]]
        else:
            yield [["ZREVRANK" if roll < 0.9 else "ZSCORE", "board", player]]


def rate_limiter(me: Actor, users: int) -> Program:
    while True:
        key, now = me.key("rate", users), now_ms()
        yield [["MULTI"], ["ZREMRANGEBYSCORE", key, "0", str(now - 100)], ["ZADD", key, str(now), me.fresh()],
               ["ZCARD", key], ["EXPIRE", key, "1"], ["EXEC"]]


def cache(me: Actor, surveys: tuple[str, ...] = (), ttl: bool = True) -> Program:
    while True:
        if surveys and me.rng.random() < 0.001:
            yield from survey(me.rng.choice(surveys))
        key = me.key("page", 100 if me.rng.random() < 0.2 else me.ops * 10)
        expiry = ["PX", me.rng.choice(["50", "500", "60000"])] if ttl else []
        if me.rng.random() < 0.7 or (yield [["GET", key]]) == [None]:
            yield [["SET", key, me.fresh(), *expiry]]


def survey(name: str) -> Program:
    if name == "SCAN":
        cursor = "0"
        for _ in range(3):
            ((cursor, _keys),) = yield [["SCAN", cursor, "MATCH", "page:*", "COUNT", "20"]]
    else:
        yield [["KEYS", "page:123*"] if name == "KEYS" else [name]]


def collection(me: Actor, kind: str) -> Program:
    while True:
        member, score = me.fresh(), str(me.rng.randrange(10**6))
        add, read, count = {
            "hash": (["HSET", "big", member, score], "HGET", "HLEN"),
            "set": (["SADD", "big", member], "SISMEMBER", "SCARD"),
            "zset": (["ZADD", "big", score, member], "ZSCORE", "ZCARD"),
        }[kind]
        yield [add]
        roll = me.rng.random()
        if roll < 0.05:
            yield [[read, "big", member] if roll < 0.04 else [count, "big"]]


def big_values(me: Actor) -> Program:
    while True:
        key = me.key("blob", 50)
        yield [["GET", key] if me.rng.random() < 0.5 else ["SET", key, me.fresh().ljust(100_000, "x")]]


def locks(me: Actor, lease_ms: int) -> Program:
    while True:
        lock, token = me.key("lock", 3), me.fresh()
        if (yield [["SET", lock, token, "NX", "PX", str(lease_ms)]]) != [None]:
            yield [["INCR", f"work:{lock}"]]
            if me.rng.random() < 0.99 or lease_ms > 1000:  # Otherwise the holder lets its lease run out.
                yield [["EVAL", UNLOCK, "1", lock, token]]


def time_stamp(me: Actor) -> Program:
    while True:
        yield [["EVAL", STAMP, "1", me.key("user", 20)]]


def time_window(me: Actor) -> Program:
    while True:
        yield [["EVAL", WINDOW, "1", me.key("rate", 20), me.fresh()]]


def argv_keys(me: Actor) -> Program:
    while True:
        if me.rng.random() < 0.5:
            user = str(me.rng.randrange(100))
            yield [["EVAL", VISIT, "0", user] if me.rng.random() < 0.7 else ["GET", f"visits:{user}"]]
        else:
            (job,) = yield [["EVAL", ADD_JOB, "1", "job:id", "job:", me.fresh()]]
            yield [["HGET", f"job:{job}", "data"]]


def pool(me: Actor, keys: int) -> Program:
    while True:
        roll = me.rng.random()
        if roll < 0.6:
            yield [["GET", me.key("session", keys)]]
        elif roll < 0.85:
            yield [["SET", me.key("session", keys), me.fresh(), "EX", "3600"]]
        else:
            yield [["INCR", me.key("counter", 10)]]


def feed(me: Actor) -> Program:
    while True:
        if me.rng.random() < 0.9:
            yield [["LPUSH", "feed", me.fresh()], ["LTRIM", "feed", "0", "99"]]
        else:
            yield [["LRANGE", "feed", "0", "9"]]


def add_and_take(me: Actor, add: str, take: str, count: str, adding: float = 0.5) -> Program:
    """Every client both adds jobs and takes them."""
    while True:
        if me.rng.random() < 0.02:
            yield [[count, "jobs"]]
        elif me.rng.random() < adding:
            score = [str(me.rng.randrange(1000))] if add == "ZADD" else []
            yield [[add, "jobs", *score, me.fresh()]]
        else:
            yield [[take, "jobs"]]


def delayed_queue(me: Actor, scripted: bool) -> Program:
    while True:
        if me.number < 3:
            yield [["ZADD", "due", str(now_ms() + me.rng.randrange(50)), me.fresh()]]
        elif scripted:
            yield [["EVAL", TAKE_DUE, "1", "due", str(now_ms())]]
        else:
            (jobs,) = yield [["ZRANGEBYSCORE", "due", "-inf", str(now_ms()), "LIMIT", "0", "5"]]
            if jobs:
                yield [["ZREM", "due", me.rng.choice(jobs)]]


def presence(me: Actor) -> Program:
    sessions: list[str] = []
    while True:
        roll = me.rng.random()
        if roll < 0.1:
            yield [["SCARD" if roll < 0.09 else "SMEMBERS", "online"]]
        elif me.rng.randrange(20) < len(sessions):
            yield [["SREM", "online", sessions.pop(me.rng.randrange(len(sessions)))]]
        else:
            sessions.append(me.fresh())
            yield [["SADD", "online", sessions[-1]]]
            if roll < 0.4:
                yield [["SISMEMBER", "online", sessions[-1]]]


def hash_counters(me: Actor) -> Program:
    while True:
        page, roll = me.key("page", 200), me.rng.random()
        if roll < 0.8:
            yield [["HINCRBY", "views", page, "1"]]
        else:
            yield [["HGET", "views", page] if roll < 0.998 else ["HGETALL", "views"]]


def bitmap(me: Actor) -> Program:
    while True:
        user, roll = str(me.rng.randrange(8_000_000)), me.rng.random()
        if roll < 0.8:
            yield [["SETBIT", "active", user, "1"]]
        if roll > 0.6:
            yield [["GETBIT", "active", user] if roll < 0.99 else ["BITCOUNT", "active"]]


def append_log(me: Actor) -> Program:
    while True:
        roll = me.rng.random()
        if roll < 0.9:
            yield [["APPEND", "log", f"[{me.fresh()} {'.' * me.rng.randrange(60)}]"]]
        else:
            yield [["STRLEN", "log"] if roll < 0.95 else ["GETRANGE", "log", "-200", "-1"]]


def capped_list(me: Actor) -> Program:
    while True:
        key = me.key("recent", 4)
        if me.rng.random() < 0.8:
            yield [["MULTI"], ["RPUSH", key, me.fresh()], ["LTRIM", key, "-20", "-1"], ["EXEC"]]
        else:
            yield [["LRANGE", key, "0", "-1"]]


def tickets(me: Actor) -> Program:
    while True:
        yield [["INCR" if me.rng.random() < 0.9 else "GET", "ticket"]]


def settings(me: Actor) -> Program:
    while True:
        name = me.key("option", 30)
        yield [["HSET", "settings", name, me.fresh()] if me.rng.random() < 0.6 else ["HGET", "settings", name]]


def packed_counters(me: Actor) -> Program:
    while True:
        slot = ["u32", f"#{me.rng.randrange(100) * 2500}"]
        yield [["BITFIELD", "tallies", *(["INCRBY", *slot, "1"] if me.rng.random() < 0.8 else ["GET", *slot])]]


def fixed_records(me: Actor) -> Program:
    while True:
        start = me.rng.randrange(100) * 10_000
        if me.rng.random() < 0.6:
            yield [["SETRANGE", "table", str(start), me.fresh().ljust(16)]]
        else:
            yield [["GETRANGE", "table", str(start), str(start + 15)]]


def job_states(me: Actor) -> Program:
    while True:
        if me.number < 2:
            yield [["SADD", "pending", me.fresh()]]
            continue
        (job,) = yield [["SRANDMEMBER", "pending"]]
        if job is not None:
            yield [["SMOVE", "pending", "done", job]]


def heartbeats(me: Actor) -> Program:
    while True:
        roll, session = me.rng.random(), me.fresh()
        if roll < 0.8:
            yield [["ZADD", "alive", str(now_ms()), session]]
            if roll < 0.2:
                yield [["ZSCORE", "alive", session]]
        elif roll < 0.9:
            yield [["ZREMRANGEBYSCORE", "alive", "-inf", str(now_ms() - 50)]]
        else:
            yield [["ZCOUNT", "alive", str(now_ms() - 10), "+inf"]]


def work_stealing(me: Actor) -> Program:
    """Each worker uses its own list as a stack, and takes from the far end of another's when its own is empty."""
    own = f"work:{me.number}"
    while True:
        if me.rng.random() < (0.6 if me.number < 2 else 0.3):
            yield [["LPUSH", own, me.fresh()]]
        elif (yield [["LPOP", own]]) == [None]:
            yield [["RPOP", me.key("work", 2)]]
