"""Two Celery workers, with Redis as broker and backend, run single tasks, a chain and a chord."""
import os
import subprocess
import sys

from celery import Celery, chord

app = Celery("celery_driver", broker=os.environ["REDIS_URL"], backend=os.environ["REDIS_URL"])


def add(numbers: list[int]) -> list[int]:
    return [sum(numbers)]


def join(lists: list[list[int]]) -> list[int]:
    return [number for numbers in lists for number in numbers]


add_task = app.task(add, name="add")
join_task = app.task(join, name="join")


def main() -> None:
    command = [sys.executable, "-m", "celery", "--quiet", "--app", "celery_driver", "worker", "--concurrency", "2"]
    workers = [subprocess.Popen([*command, "--hostname", name], cwd=os.path.dirname(os.path.abspath(__file__)),
                                env={**os.environ, "C_FORCE_ROOT": "1", "PYTHONWARNINGS": "ignore"})
               for name in ("first", "second")]
    try:
        results = [add_task.delay([number, 1]) for number in range(int(sys.argv[1]))]
        results.append((add_task.s([1, 2]) | add_task.s()).delay())
        results.append(chord(add_task.s([number]) for number in range(5))(join_task.s()))
        for result in results:
            result.get(timeout=60)
    finally:
        for worker in workers:
            worker.terminate()
        for worker in workers:
            worker.wait()


if __name__ == "__main__":
    main()
