"""An ordinary test with two threads, whose race is too narrow to show by chance."""
import os
import threading
import time
import unittest

import redis


class Visits(unittest.TestCase):
    def test_every_visit_counts(self) -> None:
        server = redis.Redis.from_url(os.environ["REDIS_URL"])
        server.set("visits", 0)

        def visit(delay: float) -> None:
            time.sleep(delay)
            server.set("visits", int(server.get("visits")) + 1)

        threads = [threading.Thread(target=visit, args=[delay]) for delay in (0, 0.2)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        self.assertEqual(server.get("visits"), b"2")


if __name__ == "__main__":
    unittest.main()
