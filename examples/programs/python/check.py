"""Fails if more was sold than there was."""
import os
import sys

import redis

sold = int(redis.Redis.from_url(os.environ["REDIS_URL"]).get("sold") or 0)
if sold > 1:
    sys.exit(f"sold {sold} of 1")
