"""Several threads guard a counter with redis-py's Lock, and some let it expire."""
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import redis

WORKERS = 4


def work(worker: int) -> None:
    client = redis.from_url(os.environ["REDIS_URL"])
    for turn in range(int(sys.argv[1])):
        with client.lock("lock:stock", timeout=5, sleep=0.002) as lock:
            stock = int(client.get("stock") or 0)
            if turn % 3 == 0:
                lock.extend(1)
            if turn % 5 == 0 and lock.owned():
                lock.reacquire()
            client.set("stock", stock + 1)
        if turn % 10 == worker and client.lock("lock:abandoned", timeout=0.01).acquire(blocking=False):
            time.sleep(0.005)


with ThreadPoolExecutor(WORKERS) as pool:
    list(pool.map(work, range(WORKERS)))
