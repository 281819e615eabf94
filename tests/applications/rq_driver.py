"""Three RQ workers run jobs that succeed, fail, are retried and depend on others."""
import multiprocessing
import os
import sys
import time

import redis
from rq import Queue, Retry, Worker


def double(number: int) -> int:
    if number % 7 == 6:
        raise ValueError("this job always fails")
    return 2 * number


def work() -> None:
    Worker(["urgent", "default"], connection=redis.from_url(os.environ["REDIS_URL"])).work(logging_level="CRITICAL")


def main() -> None:
    workers = [multiprocessing.Process(target=work) for _ in range(3)]
    for worker in workers:
        worker.start()
    connection = redis.from_url(os.environ["REDIS_URL"])
    queues = [Queue(name, connection=connection) for name in ("urgent", "default")]
    jobs = [queues[number % 2].enqueue("rq_driver.double", number, retry=Retry(max=1))
            for number in range(int(sys.argv[1]))]
    jobs.append(queues[0].enqueue("rq_driver.double", 1, depends_on=jobs[:2]))
    for job in jobs:
        while job.get_status() not in ("finished", "failed"):
            time.sleep(0.02)
        job.latest_result()
    for worker in workers:
        worker.terminate()
    for worker in workers:
        worker.join()


if __name__ == "__main__":
    main()
