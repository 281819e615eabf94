"""Puts one item in stock."""
import os

import redis

redis.Redis.from_url(os.environ["REDIS_URL"]).set("stock", 1)
