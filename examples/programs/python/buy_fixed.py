"""Sells an item if there is one, and starts again if the stock changes meanwhile."""
import os

import redis


def buy(transaction: redis.client.Pipeline) -> None:
    stock = int(transaction.get("stock"))
    if stock > 0:
        transaction.multi()
        transaction.set("stock", stock - 1)
        transaction.incr("sold")


redis.Redis.from_url(os.environ["REDIS_URL"]).transaction(buy, "stock")
