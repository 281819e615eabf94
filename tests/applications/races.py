"""Five classic races in redis-py, with default client settings: races.py CASE setup|broken|fixed|check."""
import os
import sys
import uuid

import redis

server = redis.Redis(host=os.environ["REDIS_HOST"], port=int(os.environ["REDIS_PORT"]))
case, role = sys.argv[1:]


def buy_watching(key: str) -> None:
    def buy(transaction: redis.client.Pipeline) -> None:
        stock = int(transaction.get("stock"))
        if stock > 0:
            transaction.multi()
            transaction.set("stock", stock - 1).incr("sold")
    server.transaction(buy, key)


def stock() -> None:
    if role == "setup":
        server.set("stock", 2)
    elif role == "check":
        assert int(server.get("stock")) + int(server.get("sold") or 0) == 2
    elif role == "fixed" or case == "wrong-watch":
        buy_watching("stock" if role == "fixed" else "stocks")
    elif (left := int(server.get("stock"))) > 0:
        server.set("stock", left - 1)
        server.incr("sold")


def lock() -> None:
    if role == "broken":
        token = uuid.uuid4().hex.encode()
        if server.set("lock", token, nx=True, px=30_000) and server.get("lock") == token:
            assert server.getdel("lock") in (token, None), "released another client's lock"
    elif role == "fixed":
        lease = server.lock("lock", timeout=30, blocking=False)
        try:
            if lease.acquire():
                lease.release()
        except redis.exceptions.LockNotOwnedError:
            pass
    else:
        assert not server.exists("lock")


def lost_job() -> None:
    if role == "setup":
        server.rpush("waiting", "a", "b")
    elif role == "check":
        assert server.llen("waiting") + server.llen("active") == 2
    elif role == "fixed":
        server.lmove("waiting", "active")
    elif job := server.lpop("waiting"):
        server.rpush("active", job)


def retry() -> None:
    if role == "broken":
        server.incr("count")
    elif role == "fixed":
        server.eval("if redis.call('SADD', KEYS[2], ARGV[1]) == 1 then redis.call('INCR', KEYS[1]) end",
                    2, "count", "applied", os.environ["REDLIN_CLIENT"])
    else:
        assert int(server.get("count") or 0) <= 3


{"check-then-set": stock, "wrong-watch": stock, "lock": lock, "lost-job": lost_job, "retry": retry}[case]()
