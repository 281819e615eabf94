"""Sells an item if there is one. Two buyers can both see the last."""
import os

import redis

server = redis.Redis.from_url(os.environ["REDIS_URL"])
stock = int(server.get("stock"))
if stock > 0:
    server.set("stock", stock - 1)
    server.incr("sold")
