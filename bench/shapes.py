"""The shapes of traffic that are recorded, and the corruptions that suit each."""
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import applications as apps
import stream_traffic as streams
import survey_traffic as surveys
from corruptions import (Spoil, any_write, both_remove, bytes_appended, elements_added, increments, lowest_score,
                         missing, never, newest, off_by_one, oldest, overcount, phantom, repeat, skipped, stale, swap,
                         undercount, write_to_member, write_to_place)
from recording import Program

Corruptions = dict[str, tuple[str, Spoil]]  # By name: the command whose reply is spoiled, and how.


@dataclass(frozen=True)
class Shape:
    clients: int
    program: Callable[[apps.Actor], Program]
    corruptions: Corruptions
    weight: int = 1  # Each of its operations counts as so many, to keep the file's size within reason.


def delivery(name: str) -> Corruptions:
    return {"twice": (name, repeat), "skipped": (name, skipped)}


def backlog(name: str) -> Corruptions:
    return {**delivery(name), "never": (name, never), "swap": (name, swap(oldest))}


def pops(name: str, count: str, order: Spoil | None = None) -> Corruptions:
    return {"twice": (name, repeat), "never": (name, never), "size": (count, undercount(elements_added)),
            **({"swap": (name, order)} if order else {})}


def members(read: str, count: str) -> Corruptions:
    return {"missing": (read, missing), "size": (count, undercount(elements_added))}


def counter(name: str) -> Corruptions:
    return {"repeat": (name, repeat), "off-by-one": (name, off_by_one)}


CACHED: Corruptions = {"phantom": ("GET", phantom), "stale": ("GET", stale(any_write("SET")))}
DELIVERED: Corruptions = {"twice": ("XREADGROUP", streams.entry_twice),
                          "skipped": ("XREADGROUP", streams.entry_skipped)}

SHAPES: dict[str, Shape] = {
    "queue": Shape(16, partial(apps.queue, producers=4), delivery("BRPOP")),
    "queue-backlog": Shape(18, partial(apps.queue, producers=10), backlog("BRPOP")),
    "queue-backlog-5": Shape(5, partial(apps.queue, producers=3), backlog("BRPOP")),
    "queue-lmove": Shape(16, partial(apps.reliable_queue, producers=4, blocking=False), delivery("LMOVE")),
    "queue-blmove": Shape(16, partial(apps.reliable_queue, producers=4, blocking=True), delivery("BLMOVE")),
    "queue-blmove-8": Shape(10, partial(apps.reliable_queue, producers=2, blocking=True), delivery("BLMOVE")),
    "queue-two-keys": Shape(16, partial(apps.two_queues, producers=4), delivery("BLPOP")),
    "feed": Shape(8, apps.feed, {"phantom": ("LRANGE", phantom), "stale": ("LRANGE", stale(any_write("LPUSH")))}),
    "leaderboard": Shape(16, apps.leaderboard,
                         {"phantom": ("ZSCORE", phantom), "stale": ("ZREVRANGE", stale(write_to_member("ZINCRBY")))}),
    "rate-limiter": Shape(16, partial(apps.rate_limiter, users=20), {"overcount": ("EXEC", overcount)}),
    "rate-limiter-hot": Shape(16, partial(apps.rate_limiter, users=1), {"overcount": ("EXEC", overcount)}),
    "cache": Shape(16, apps.cache, CACHED),
    "big-hash": Shape(8, partial(apps.collection, kind="hash"),
                      {"phantom": ("HGET", phantom), **members("HGET", "HLEN")}),
    "big-set": Shape(8, partial(apps.collection, kind="set"),
                     {"overcount": ("SCARD", overcount), **members("SISMEMBER", "SCARD")}),
    "big-zset": Shape(8, partial(apps.collection, kind="zset"),
                      {"phantom": ("ZSCORE", phantom), **members("ZSCORE", "ZCARD")}),
    "big-values": Shape(8, apps.big_values, CACHED, weight=50),
    "locks": Shape(30, partial(apps.locks, lease_ms=20), counter("INCR")),
    "locks-long": Shape(30, partial(apps.locks, lease_ms=30_000), counter("INCR")),
    "time-stamp": Shape(8, apps.time_stamp, {"overcount": ("EVAL", overcount)}),
    "time-window": Shape(8, apps.time_window, {"overcount": ("EVAL", overcount)}),
    "argv-keys": Shape(8, apps.argv_keys, {"phantom": ("HGET", phantom)}),
    "pool": Shape(200, partial(apps.pool, keys=1000), {**CACHED, **counter("INCR")}),
    "scan": Shape(16, partial(apps.cache, surveys=("SCAN",)), CACHED),
    "dbsize": Shape(16, partial(apps.cache, surveys=("DBSIZE",)), CACHED),
    "keys": Shape(16, partial(apps.cache, surveys=("KEYS",)), CACHED),
    "surveys-no-ttl": Shape(16, partial(apps.cache, surveys=("SCAN", "DBSIZE", "KEYS"), ttl=False), CACHED),
    "sessions": Shape(16, surveys.sessions, {"overcount": ("DBSIZE", overcount), "phantom": ("KEYS", phantom)}),
    "tenants": Shape(16, surveys.tenants, {"phantom": ("GET", phantom), "overcount": ("DBSIZE", overcount),
                                           "random": ("RANDOMKEY", phantom)}),
    "inventory": Shape(8, surveys.inventory,
                       {"fewer": ("DBSIZE", surveys.count_of_keys(-1)), "more": ("DBSIZE", surveys.count_of_keys(1)),
                        "missing": ("KEYS", surveys.lost_item), "deleted": ("KEYS", surveys.deleted_draft),
                        "unscanned": ("SCAN", surveys.unscanned_item)}),
    "inventory-script": Shape(8, partial(surveys.inventory, scripted=True),
                              {"fewer": ("EVAL", surveys.count_of_keys(-1))}),
    "stack": Shape(8, partial(apps.add_and_take, add="LPUSH", take="LPOP", count="LLEN", adding=0.52),
                   pops("LPOP", "LLEN", swap(newest))),
    "queue-mixed": Shape(8, partial(apps.add_and_take, add="RPUSH", take="LPOP", count="LLEN", adding=0.51),
                         pops("LPOP", "LLEN", swap(oldest))),
    "priority-queue": Shape(12, partial(apps.add_and_take, add="ZADD", take="ZPOPMIN", count="ZCARD", adding=0.52),
                            pops("ZPOPMIN", "ZCARD", swap(lowest_score))),
    "job-set": Shape(8, partial(apps.add_and_take, add="SADD", take="SPOP", count="SCARD", adding=0.51),
                     pops("SPOP", "SCARD")),
    "delayed-queue": Shape(12, partial(apps.delayed_queue, scripted=False),
                           {"twice": ("ZREM", both_remove),
                            "stale": ("ZRANGEBYSCORE", stale(write_to_member("ZREM")))}),
    "delayed-script": Shape(8, partial(apps.delayed_queue, scripted=True),
                            {"twice": ("EVAL", repeat), "never": ("EVAL", never),
                             "swap": ("EVAL", swap(lowest_score))}),
    "presence": Shape(16, apps.presence,
                      {**members("SISMEMBER", "SCARD"), "stale": ("SMEMBERS", stale(write_to_member("SREM")))}),
    "hash-counters": Shape(16, apps.hash_counters,
                           {**counter("HINCRBY"), "stale": ("HGETALL", stale(any_write("HINCRBY")))}),
    "settings": Shape(20, apps.settings, {"stale": ("HGET", stale(write_to_place("HSET")))}),
    "bitmap": Shape(8, apps.bitmap, members("GETBIT", "BITCOUNT")),
    "append-log": Shape(8, apps.append_log,
                        {"repeat": ("APPEND", repeat), "size": ("STRLEN", undercount(bytes_appended)),
                         "stale": ("GETRANGE", stale(any_write("APPEND")))}),
    "capped-list": Shape(12, apps.capped_list, {"stale": ("LRANGE", stale(any_write("RPUSH")))}),
    "tickets": Shape(32, apps.tickets, {**counter("INCR"), "stale": ("GET", stale(any_write("INCR")))}),
    "packed-counters": Shape(8, apps.packed_counters, {"repeat": ("BITFIELD", increments(repeat))}),
    "fixed-records": Shape(8, apps.fixed_records, {"stale": ("GETRANGE", stale(write_to_place("SETRANGE")))}),
    "job-states": Shape(10, apps.job_states, {"twice": ("SMOVE", both_remove)}),
    "heartbeats": Shape(12, apps.heartbeats, {"phantom": ("ZSCORE", phantom), "overcount": ("ZCOUNT", overcount)}),
    "work-stealing": Shape(8, apps.work_stealing, {"twice": ("RPOP", repeat), "never": ("RPOP", never),
                                                   "swap": ("RPOP", swap(oldest))}),
    "consumer-group": Shape(12, partial(streams.consumer_group, producers=4, blocking=True), DELIVERED),
    "consumer-group-polling": Shape(12, partial(streams.consumer_group, producers=4, blocking=False), DELIVERED),
    "consumer-group-backlog": Shape(8, partial(streams.consumer_group, producers=5, blocking=True, capped=True),
                                    DELIVERED),
    "consumer-group-claims": Shape(10, streams.claiming_group, {"twice": DELIVERED["twice"]}),
    "event-log": Shape(8, streams.event_log,
                       {"overcount": ("XLEN", overcount), "stale": ("XREVRANGE", stale(any_write("XADD")))}),
}
