"""Runs redis-py's own helpers, with default settings, against the server on the given port."""
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import redis


def increment_by_watch(pipe: Any) -> None:
    value = int(pipe.get("counter") or 0)
    pipe.multi()
    pipe.set("counter", value + 1)


def main() -> None:
    client: Any = redis.Redis("127.0.0.1", int(sys.argv[1]))
    assert "redlin_version" in client.info()
    assert client.command()["mset"]["step_count"] == 2

    with ThreadPoolExecutor(4) as pool:
        for done in [pool.submit(client.transaction, increment_by_watch, "counter") for _ in range(100)]:
            done.result()
    assert client.get("counter") == b"100"

    double = client.register_script("return redis.call('INCRBY', KEYS[1], redis.call('GET', KEYS[1]))")
    assert double(keys=["counter"]) == 200
    client.script_flush()
    with client.pipeline() as pipe:
        double(keys=["counter"], client=pipe)
        assert pipe.hset("hash", "field", "value").hgetall("hash").execute() == [400, 1, {b"field": b"value"}]

    with client.lock("lock", timeout=60):
        assert not client.lock("lock").acquire(blocking=False)
    with client.pubsub(ignore_subscribe_messages=True) as subscriber:
        subscriber.psubscribe("news.*")
        while client.publish("news.today", "text") == 0:
            pass
        assert next(subscriber.listen())["data"] == b"text"
    assert sorted(client.scan_iter(count=1)) == [b"counter", b"hash"]


if __name__ == "__main__":
    main()
